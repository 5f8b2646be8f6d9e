"""Configure a copy of an example study for one run."""

from pathlib import Path

from pyrage import x25519

_EXAMPLE_PROVIDER_URL = "http://127.0.0.1:8471"


def write_study_file(example_directory: Path, study_directory: Path, provider_url: str) -> None:
    """Write the `study.yaml` of `example_directory` to `study_directory`, routed to `provider_url`.

    Transcripts are encrypted to a new key beside `study_directory`, so that none is added to the user's
    configuration directory.
    """
    key = x25519.Identity.generate()
    (study_directory.parent / "transcripts.key").write_text(f"{key}\n")
    text = (example_directory / "study.yaml").read_text().replace(_EXAMPLE_PROVIDER_URL, provider_url)
    (study_directory / "study.yaml").write_text(f"{text}\ntranscripts:\n  recipients: [{key.to_public()}]\n")
