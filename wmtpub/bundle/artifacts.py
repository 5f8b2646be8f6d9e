"""Checks that each file that a record references is in the bundle, or is withheld with a reason (§13.4)."""

from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from wmtpub.bundle.bag import ARTIFACTS_PREFIX
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model.record import Record
from wmtpub.model.records import ArtifactFields

ARTIFACT_UNDECLARED = ProblemCode(
    "artifact.undeclared", "Add exactly one `artifact` record for each referenced file.", "11"
)
ARTIFACT_MISSING = ProblemCode("artifact.absent", "Include the file, or record why it is withheld.", "13.4")
ARTIFACT_EXPOSED = ProblemCode(
    "artifact.exposed", "A withheld or undeclared file may not be in the bundle.", "13.4"
)


def index_referenced_artifacts(records: Iterable[Record]) -> dict[str, tuple[str, Record]]:
    """Map each digest that `records` reference to the artifact kind and the record of its first reference."""
    references: dict[str, tuple[str, Record]] = {}
    for record in records:
        if "artifacts" in record.fields:
            # Every record schema that has this field defines it as digests by kind.
            for kind, digest in cast("Mapping[str, str]", record.fields["artifacts"]).items():
                references.setdefault(digest, (kind, record))
    return references


def check_artifacts(
    records: Iterable[Record], declarations: Iterable[Record[ArtifactFields]], file_sizes: Mapping[str, int]
) -> Iterator[Problem]:
    """Yield each inconsistency between the references in `records`, the `declarations` and the files.

    `file_sizes` maps the digest of each artifact file in the bundle to its size in bytes.
    """
    declarations_by_digest: dict[str, Record[ArtifactFields]] = {}
    for declaration in declarations:
        digest = declaration.fields["sha256"]
        first_declaration = declarations_by_digest.setdefault(digest, declaration)
        if first_declaration is not declaration:
            cause = f"duplicate artifact record: {digest} is declared at line {first_declaration.line}"
            yield ARTIFACT_UNDECLARED.create_problem(declaration.get_location("sha256"), cause)
        elif "withheld" in declaration.fields:
            if digest in file_sizes:
                cause = f"artifact {digest} is withheld, but the bundle contains it"
                yield ARTIFACT_EXPOSED.create_problem(declaration.get_location("withheld"), cause)
        elif file_sizes.get(digest) != declaration.fields["bytes"]:
            actual = f"{file_sizes[digest]:,} bytes" if digest in file_sizes else "no file"
            cause = (
                f"artifact {digest}: expected a file of {declaration.fields['bytes']:,} bytes, got {actual}"
            )
            yield ARTIFACT_MISSING.create_problem(declaration.get_location("sha256"), cause)
    for digest, (kind, record) in index_referenced_artifacts(records).items():
        if digest not in declarations_by_digest:
            cause = f"no artifact record declares {digest}"
            yield ARTIFACT_UNDECLARED.create_problem(record.get_location(f"artifacts.{kind}"), cause)
    for digest in sorted(file_sizes.keys() - declarations_by_digest.keys()):
        cause = "no artifact record declares this file"
        yield ARTIFACT_EXPOSED.create_problem(Location(ARTIFACTS_PREFIX + digest), cause)
