"""The settings in which the candidates differ (§4)."""

from collections.abc import Iterator, Mapping

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import CatalogEntry, CatalogTable, build_text_column
from wmtpub.catalog.row_columns import get_display_fields
from wmtpub.model import record_types

# With more candidates than this, the table has a row for each candidate instead of a column.
_MAX_CANDIDATE_COLUMNS = 4

type SettingsByCandidate = Mapping[str, Mapping[str, str]]


def _format_candidate_settings(bundle: BundleData, candidate_id: str) -> dict[str, str]:
    candidate = bundle.tournament.candidates[candidate_id]
    settings: dict[str, object] = dict(candidate.fields["configuration"])
    if route := candidate.find_parent(record_types.ROUTE):
        route_fields = get_display_fields(route, ("id",))
        settings |= {
            f"route {key}": value for key, value in route_fields.items() if settings.get(key) != value
        }
    for actor, route_id in candidate.fields.get("actors", {}).items():
        settings[f"route of the {actor}"] = route_id
    return {
        formats.format_identifier(key): formats.format_field_value(value) for key, value in settings.items()
    }


def format_settings_by_candidate(bundle: BundleData) -> SettingsByCandidate:
    """Return the configuration of each candidate of `bundle`, then the settings of its routes, as text."""
    return {candidate: _format_candidate_settings(bundle, candidate) for candidate in bundle.plan.candidates}


def list_differing_settings(settings_by_candidate: SettingsByCandidate) -> list[str]:
    """Return the names of the settings that are not equal for all of `settings_by_candidate`."""
    all_settings = settings_by_candidate.values()
    # `dict.fromkeys` removes duplicates and preserves the order.
    setting_names = dict.fromkeys(name for settings in all_settings for name in settings)
    return [name for name in setting_names if len({settings.get(name) for settings in all_settings}) > 1]


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the table of the settings in which the candidates of `bundle` differ, unless all are equal."""
    settings_by_candidate = format_settings_by_candidate(bundle)
    setting_names = list_differing_settings(settings_by_candidate)
    if not setting_names:
        return
    if len(settings_by_candidate) <= _MAX_CANDIDATE_COLUMNS:
        columns = [build_text_column("setting", setting_names)]
        for candidate, settings in settings_by_candidate.items():
            columns.append(
                build_text_column("candidate_settings", map(settings.get, setting_names), candidate=candidate)
            )
    else:
        columns = [build_text_column("candidate", settings_by_candidate)]
        for name in setting_names:
            setting_values = [settings.get(name) for settings in settings_by_candidate.values()]
            columns.append(build_text_column("setting_values", setting_values, setting=name.capitalize()))
    yield CatalogTable("configurations", columns)
