"""Creation of a study directory, and the commented starter study.yaml of each scope."""

from pathlib import Path

from wmtpub.study.config import STUDY_FILE
from wmtpub.util.atomic import check_target_absent
from wmtpub.util.resources import TEMPLATE_DIRECTORY


def render_starter(scope: str) -> str:
    """Return the starter study.yaml for `scope`: "comparator", "tournament" or "workflow"."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_DIRECTORY / "starters"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template(f"{scope}.j2").render()


def write_study(study_directory: Path, text: str) -> Path:
    """Write `text` as a new study.yaml in `study_directory`, which may exist already, and return its path."""
    path = study_directory / STUDY_FILE
    check_target_absent(path)
    (study_directory / "tasks").mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path
