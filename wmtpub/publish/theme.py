"""A site's Jinja2 templates and static files. Templates run in a sandbox and receive only plain data."""

import traceback
from collections.abc import Iterator
from pathlib import Path

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.publish import layout
from wmtpub.publish.publication import Publication
from wmtpub.util.resources import TEMPLATE_DIRECTORY
from wmtpub.util.yaml_loader import decode_text

TEMPLATE_RENDER_FAILED = ProblemCode(
    "site.template", "Correct the template. docs/publishing.md lists the variables of each template."
)

DEFAULT_THEME_DIRECTORY = TEMPLATE_DIRECTORY / "site"

_DEFAULT_TEMPLATE_PREFIX = "default/"  # lets a custom template extend the default template


def _list_custom_files(source_directory: Path | None) -> dict[str, Path]:
    """Return the templates and style sheets in `templates/` of `source_directory`, by relative path."""
    if source_directory is None:
        return {}
    template_directory = source_directory / "templates"
    paths_by_name = {}
    for path in sorted(template_directory.rglob("*")):
        if path.suffix in (".html", ".css"):
            name = path.relative_to(template_directory).as_posix()
            paths_by_name[name] = layout.resolve_site_file(
                source_directory, f"templates/{name}", Location(str(path))
            )
    return paths_by_name


def _read_theme_file(path: Path) -> str:
    return decode_text(path.read_bytes(), str(path))


class Theme:
    """The default theme, overridden by the custom templates, style sheets and colours of `publication`."""

    def __init__(self, publication: Publication) -> None:
        self._colours = publication.colours
        self._custom_files = _list_custom_files(publication.source_directory)
        default_files = {path.name: path for path in DEFAULT_THEME_DIRECTORY.glob("*.html")}
        prefixed_files = {_DEFAULT_TEMPLATE_PREFIX + name: path for name, path in default_files.items()}
        self._template_paths = default_files | prefixed_files | self._custom_files
        self._environment = ImmutableSandboxedEnvironment(
            loader=jinja2.FunctionLoader(self._load_template_source),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def _load_template_source(self, name: str) -> tuple[str, str, None] | None:
        """Return the source, path and reload check (None) of the template `name`, as Jinja2 requires."""
        path = self._template_paths.get(name)
        return (_read_theme_file(path), str(path), None) if path else None

    def render_template(self, template_name: str, /, **context: object) -> Markup:
        """Render `template_name` with `context`. Raise `InputError` if a custom template fails."""
        try:
            return Markup(self._environment.get_template(template_name).render(context))
        except Exception as error:  # an expression in a custom template can raise any exception
            custom_paths = {str(path) for path in self._custom_files.values()}
            frames = traceback.extract_tb(error.__traceback__)
            custom_frames = [frame for frame in frames if frame.filename in custom_paths]
            if not custom_frames:
                raise
            innermost_frame = custom_frames[-1]
            location = Location(innermost_frame.filename, innermost_frame.lineno)
            is_not_found = isinstance(error, jinja2.TemplateNotFound)
            cause = f"the template `{error}` does not exist" if is_not_found else str(error)
            raise InputError(TEMPLATE_RENDER_FAILED.create_problem(location, cause)) from error

    def iter_static_files(self) -> Iterator[tuple[str, bytes]]:
        """Yield the site path and the content of each script, and of the combined style sheet."""
        for path in sorted(DEFAULT_THEME_DIRECTORY.glob("*.js")):
            yield f"theme/{path.name}", path.read_bytes()
        style_sheets = [
            (DEFAULT_THEME_DIRECTORY / name).read_text("utf-8") for name in ("page.css", "evidence.css")
        ]
        for name, colour in self._colours.items():
            style_sheets.append(f":root {{ --{name.replace('_', '-')}-given: {colour}; }}")
        style_sheets += [
            _read_theme_file(path) for path in self._custom_files.values() if path.suffix == ".css"
        ]
        yield "theme/site.css", "\n".join(style_sheets).encode()
