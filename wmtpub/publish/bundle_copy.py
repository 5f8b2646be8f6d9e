"""Reading the files of a verified bundle for publication, with each digest checked again."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from wmtpub.bundle.bag import ARTIFACTS_PREFIX
from wmtpub.errors import EvidenceError, Location, ProblemCode
from wmtpub.util.digests import compute_sha256
from wmtpub.verify import Verified

BUNDLE_CHANGED = ProblemCode(
    "site.bundle-changed", "Build again when no other process is writing to the bundle.", "13.2"
)

_ZIP_SYSTEM_UNIX = 3
_ZIP_REGULAR_FILE_ATTRIBUTES = 0o100644 << 16


def _read_verified_file(verified_bundle: Verified, file_name: str) -> bytes:
    path = verified_bundle.path / file_name
    data = path.read_bytes()
    expected_digest = verified_bundle.file_digests[file_name]
    actual_digest = compute_sha256(data)
    if actual_digest != expected_digest:
        cause = (
            f"the file changed after it was verified: expected SHA-256 {expected_digest}, got {actual_digest}"
        )
        raise EvidenceError(BUNDLE_CHANGED.create_problem(Location(str(path)), cause))
    return data


def read_verified_artifact(verified_bundle: Verified, digest: str) -> bytes:
    """Read the artifact `digest` of `verified_bundle`. Raise `EvidenceError` if its content has changed."""
    return _read_verified_file(verified_bundle, ARTIFACTS_PREFIX + digest)


def iter_bundle_files(verified_bundle: Verified) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file of `verified_bundle`, except ignored files (`.DS_Store`).

    Raises `EvidenceError` for a file that has changed since verification.
    """
    for file_name in verified_bundle.file_digests:
        yield file_name, _read_verified_file(verified_bundle, file_name)


def write_bundle_zip(verified_bundle: Verified, root_name: str, archive_path: Path) -> None:
    """Write `verified_bundle` to the new ZIP file `archive_path`, under the directory `root_name`."""
    # Members are stored uncompressed, because the output of deflate depends on the installed zlib.
    with zipfile.ZipFile(archive_path, "x") as archive:
        for file_name, data in iter_bundle_files(verified_bundle):
            member = zipfile.ZipInfo(f"{root_name}/{file_name}")
            member.create_system = _ZIP_SYSTEM_UNIX
            member.external_attr = _ZIP_REGULAR_FILE_ATTRIBUTES
            archive.writestr(member, data)
