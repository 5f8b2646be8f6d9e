"""The settings in which the candidates differ, and the settings that they share (§4)."""

from collections.abc import Iterator

from wmtpub.catalog.sections.configurations import format_settings_by_candidate, list_differing_settings
from wmtpub.presentation.blocks import Block, DefinitionList, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition

_CONFIGURATIONS_WORDING = {
    "setting": "Setting",
    "candidate_settings": "{candidate}",
    "candidate": "Candidate",
    "setting_values": "{setting}",
}


def _iter_configuration_blocks(view: BundleView) -> Iterator[Block]:
    settings_by_candidate = format_settings_by_candidate(view)
    if not any(settings_by_candidate.values()):
        return
    has_several_candidates = len(settings_by_candidate) > 1
    yield Paragraph(
        "A candidate is a whole configuration. A difference in results belongs to all that differs between "
        "two of them, not to the model alone."
    )
    differing_settings = list_differing_settings(settings_by_candidate)
    if differing_settings:
        yield view.present_table(
            "configurations",
            "How the candidates differ",
            _CONFIGURATIONS_WORDING,
            "A dash means that the evidence does not say.",
            links={"candidate": view.get_candidate_link},
        )
    elif has_several_candidates:
        yield Paragraph("The evidence records no setting in which they differ.", style="absent")

    # A shared setting has the same value for every candidate, so the first candidate provides the values.
    first_settings, *_ = settings_by_candidate.values()
    shared_settings = [
        (setting.capitalize(), Paragraph(value))
        for setting, value in first_settings.items()
        if setting not in differing_settings
    ]
    if shared_settings:
        if has_several_candidates:
            yield Paragraph("They have these in common:")
        yield DefinitionList(shared_settings)


CONFIGURATIONS_SECTION = SectionDefinition(
    "configurations",
    "Configurations",
    _iter_configuration_blocks,
    empty_message="The evidence gives only the candidates' names.",
)
