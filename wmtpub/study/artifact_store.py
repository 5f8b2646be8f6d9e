"""Content-addressed storage of the files that records reference. Transcripts are encrypted first (§11)."""

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import click

from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode
from wmtpub.model.records import ArtifactFields
from wmtpub.study.config import Study
from wmtpub.study.journal import STATE_DIRECTORY
from wmtpub.util.atomic import write_file_atomically
from wmtpub.util.digests import compute_sha256

_DEFAULT_RETENTION_DAYS = 90

INVALID_RECIPIENT = ProblemCode(
    "study.recipient", "Specify a public key, as `age-keygen` or `ssh-keygen` prints it.", "11"
)
STATE_CORRUPTED = ProblemCode("study.artifact", "Restore the study's state directory from a backup.", "11")


def is_transcript(kind: str) -> bool:
    """Return whether an artifact of `kind` is a raw transcript."""
    return kind.startswith("transcript")


def get_default_key_path() -> Path:
    """Return the default transcript key's path: outside the study, so that copies do not include it."""
    return Path(click.get_app_dir("wmtpub")) / "transcripts.key"


class ArtifactStore:
    """The artifacts and encrypted transcripts in the state directory of `study`."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.artifacts_directory = study.directory / STATE_DIRECTORY / "artifacts"
        self.transcripts_directory = study.directory / STATE_DIRECTORY / "transcripts"
        self._settings = study.config.get("transcripts", {})
        self.retention_days = self._settings.get("keep_days", _DEFAULT_RETENTION_DAYS)
        self._recipients: list[object] | None = None

    def validate_recipients(self) -> None:
        """Raise `InputError` if `transcripts.recipients` is invalid. Create a missing default key."""
        self._get_recipients()

    def _get_recipients(self) -> list[object]:
        if self._recipients is None:
            self._recipients = self._load_recipients()
        return self._recipients

    def _load_recipients(self) -> list[object]:
        from pyrage import RecipientError, ssh, x25519

        if "recipients" not in self._settings:
            return [_load_default_recipient()]
        try:
            return [
                ssh.Recipient.from_str(key) if key.startswith("ssh-") else x25519.Recipient.from_str(key)
                for key in self._settings["recipients"]
            ]
        except RecipientError as error:
            # The value is not quoted, because it may be a private key.
            location = self.study.document.get_location("transcripts", "recipients")
            cause = f"expected an age or SSH public key in each entry: {error}"
            raise InputError(INVALID_RECIPIENT.create_problem(location, cause)) from error

    @property
    def recipients_description(self) -> str:
        """A description of the keys that can decrypt the transcripts."""
        if "recipients" in self._settings:
            return "the study's recipients"
        return f"the key in {get_default_key_path()}"

    def write_artifacts(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Store `files`, keyed by artifact kind, and return their digests as a record's `artifacts`."""
        digests = {kind: compute_sha256(data) for kind, data in files.items()}
        for kind, digest in digests.items():
            if not (self.artifacts_directory / digest).exists():
                write_file_atomically(self.artifacts_directory / digest, files[kind])
        return digests

    def write_transcript(self, kind: str, data: bytes) -> ArtifactFields:
        """Encrypt and store the transcript `data` of `kind`, and return the fields of its artifact record."""
        import pyrage

        ciphertext = pyrage.encrypt(data, self._get_recipients())
        digest = compute_sha256(ciphertext)
        deletion_date = datetime.now(UTC).date() + timedelta(days=self.retention_days)
        path = self.transcripts_directory / deletion_date.isoformat() / f"{digest}.age"
        write_file_atomically(path, ciphertext)
        reason = f"a raw transcript, encrypted with age, to be deleted on {deletion_date}"
        return {"sha256": digest, "bytes": len(ciphertext), "kind": kind, "withheld": reason}

    def read_artifacts(self, artifacts: Mapping[str, str]) -> dict[str, bytes]:
        """Return the files of a record's `artifacts` by kind. Raises `EvidenceError` for a changed file."""
        files = {kind: (self.artifacts_directory / digest).read_bytes() for kind, digest in artifacts.items()}
        for kind, expected_digest in artifacts.items():
            actual_digest = compute_sha256(files[kind])
            if actual_digest != expected_digest:
                location = Location(str(self.artifacts_directory / expected_digest))
                cause = f"the {kind} has changed: expected SHA-256 {expected_digest}, got {actual_digest}"
                raise EvidenceError(STATE_CORRUPTED.create_problem(location, cause))
        return files

    def list_expired_transcripts(self, current_date: date) -> list[Path]:
        """Return the transcript directories whose name, the deletion date, is `current_date` or earlier."""
        transcript_directories = self.transcripts_directory.glob("????-??-??")
        return sorted(path for path in transcript_directories if path.name <= current_date.isoformat())


def _load_default_recipient() -> object:
    from pyrage import IdentityError, x25519

    key_path = get_default_key_path()
    if not key_path.exists():
        temporary_path = key_path.with_name(f"{key_path.name}.{os.getpid()}")
        write_file_atomically(temporary_path, f"{x25519.Identity.generate()}\n".encode())
        try:
            # Unlike a rename, a hard link cannot overwrite a key that a concurrent run has just created.
            with suppress(FileExistsError):
                os.link(temporary_path, key_path)
        finally:
            temporary_path.unlink()
    try:
        *_, secret_key = key_path.read_text().split()  # `age-keygen` writes comments before the key
        return x25519.Identity.from_str(secret_key).to_public()
    except (IdentityError, ValueError) as error:
        cause = "expected an age secret key at the end of the file"
        raise InputError(INVALID_RECIPIENT.create_problem(Location(str(key_path)), cause)) from error
