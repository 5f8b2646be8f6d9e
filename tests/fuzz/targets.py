"""Each of wmtpub's readers as a function of bytes, which must return or raise a coded problem."""

import base64
import io
import json
import shutil
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import yaml
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from tests.fuzz.mutators import mutate_document
from tests.fuzz.samples import IMPORT_PLAN_YAML, JSON_SAMPLES, SITE_YAML, TEXT_SAMPLES
from tests.support.corpus import CORPUS_DIRECTORY
from tests.support.forgery import rewrite_manifests
from tests.support.imports import write_file
from wmtpub import api
from wmtpub.bundle import bag, signatures
from wmtpub.bundle.allowed_signers import read_signers
from wmtpub.bundle.archives import open_archive
from wmtpub.bundle.audit.structure import check_plan
from wmtpub.errors import EvidenceError, Location, WmtpubError
from wmtpub.importers.import_settings import read_task_list
from wmtpub.presentation.summary import build_summary_sections
from wmtpub.publish.site_config import load_publication
from wmtpub.study.config import load_study
from wmtpub.study.starters import render_starter
from wmtpub.verify.edition_files import EditionChecksums

_NO_EDITS = bytes(3)  # shorter than one instruction of `mutate_document`
_EDITS_PREFIX = b"\0"
_MAX_TAR_SEED_SIZE = 3072  # omits most of an uncompressed archive's padding


class FuzzTarget(NamedTuple):
    """A reader, and `seeds` that it accepts."""

    read_input: Callable[[bytes], object]
    seeds: list[bytes]


class FuzzWorkspace:
    """The files that the targets share in `directory`: a table, its bundle and a site's pages."""

    def __init__(self, directory: Path):
        self.directory = directory
        self.table_path = write_file(directory / "r.csv", TEXT_SAMPLES["scores.csv"])
        self.bundle_directory = api.import_results(self.table_path, directory / "bundle").path
        for name in ("index.md", "more.md", "more.txt"):
            write_file(directory / name, "# Words\n")

    def import_source(self, source_path, plan_path=None):
        """Import `source_path` under `plan_path`, and return the summary of the results."""
        output_directory = self.directory / "out"
        shutil.rmtree(output_directory, ignore_errors=True)
        return build_summary_sections(
            api.import_results(source_path, output_directory, plan=plan_path).results
        )

    def import_files(self, contents_by_path):
        """Import a directory of `contents_by_path`, and return the summary of the results."""
        source_directory = self.directory / "results"
        shutil.rmtree(source_directory, ignore_errors=True)
        for relative_path, content in contents_by_path.items():
            if relative_path.endswith(".jsonl") and isinstance(content, list):
                content = "\n".join(map(json.dumps, content))
            write_file(source_directory / relative_path, content)
        return self.import_source(source_directory)

    def verify_with_file(self, relative_path, content):
        """Verify the bundle with `content` at `relative_path`, and assert that it fails only if changed.

        The manifests are rewritten for a changed document, so that the later checks must detect it.
        """
        modified_paths = (relative_path, bag.BAG_INFO, bag.MANIFEST, bag.TAG_MANIFEST)
        original_contents = {path: (self.bundle_directory / path).read_bytes() for path in modified_paths}
        try:
            (self.bundle_directory / relative_path).write_bytes(content)
            if relative_path.startswith("data/"):
                rewrite_manifests(self.bundle_directory)
                problems = api.verify(self.bundle_directory).problems
            else:
                problems = bag.Bag(self.bundle_directory).problems
            assert bool(problems) == (content != original_contents[relative_path])
            if problems:
                raise EvidenceError(problems)
        finally:
            for path, original_content in original_contents.items():
                (self.bundle_directory / path).write_bytes(original_content)


def _build_multiplexed_target(seeds_by_name, read_named_input):
    """Return a target whose first byte selects the name in `seeds_by_name` for `read_named_input`."""
    names = list(seeds_by_name)

    def read_input(content):
        if not content:
            return None
        selector, payload = content[0], content[1:]
        return read_named_input(names[selector % len(names)], payload)

    return FuzzTarget(read_input, [bytes([index]) + seeds_by_name[name] for index, name in enumerate(names)])


def _build_file_target(path, read_file, seeds):
    return FuzzTarget(lambda content: read_file(write_file(path, content)), seeds)


def _build_yaml_target(path, read_file, seed_texts):
    """Return a target that writes its input to `path`, and passes that to `read_file`.

    An input is either the file's content, or `_EDITS_PREFIX` and then edits of the last of `seed_texts`.
    """
    yaml_document = yaml.safe_load(seed_texts[-1])
    document = json.loads(json.dumps(yaml_document, default=str))  # converts dates to strings

    def read_input(content):
        if content.startswith(_EDITS_PREFIX):
            content = mutate_document(document, content.removeprefix(_EDITS_PREFIX))
        return read_file(write_file(path, content))

    return FuzzTarget(read_input, [_NO_EDITS, *(text.encode() for text in seed_texts)])


def _build_tables_target(workspace):
    seeds_by_name = {name: text.encode() for name, text in TEXT_SAMPLES.items()}
    return _build_multiplexed_target(
        seeds_by_name, lambda name, content: workspace.import_files({name: content})
    )


def _build_importers_target(workspace):
    def import_mutated_sample(format_name, instructions):
        return workspace.import_files(mutate_document(JSON_SAMPLES[format_name], instructions))

    return _build_multiplexed_target(dict.fromkeys(JSON_SAMPLES, _NO_EDITS), import_mutated_sample)


def _build_task_lists_target(workspace):
    seeds = [b'task\r\n"a,b"\n# c\nd;\n', "t\né\n".encode("utf-16")]
    return _build_file_target(workspace.directory / "tasks.txt", read_task_list, seeds)


def _build_plans_target(workspace):
    return _build_yaml_target(
        workspace.directory / "plan.yaml",
        lambda path: workspace.import_source(workspace.table_path, path),
        [IMPORT_PLAN_YAML],
    )


def _remove_comment_lines(text):
    return "".join(
        signer_line
        for signer_line in text.splitlines(keepends=True)
        if not signer_line.lstrip().startswith("#")
    )


def _build_studies_target(workspace):
    scopes = ("comparator", "workflow", "tournament")
    return _build_yaml_target(
        workspace.directory / "study.yaml",
        lambda path: list(check_plan(load_study(path).plan)),
        [_remove_comment_lines(render_starter(scope)) for scope in scopes],
    )


def _build_sites_target(workspace):
    return _build_yaml_target(
        workspace.directory / "site.yaml", lambda path: load_publication([path]), [SITE_YAML]
    )


def _build_bundle_files_target(workspace, relative_paths):
    seeds_by_path = {path: (workspace.bundle_directory / path).read_bytes() for path in relative_paths}
    return _build_multiplexed_target(seeds_by_path, workspace.verify_with_file)


def _build_tags_target(workspace):
    return _build_bundle_files_target(workspace, (bag.BAG_INFO, bag.MANIFEST, bag.TAG_MANIFEST, "bagit.txt"))


def _build_documents_target(workspace):
    return _build_bundle_files_target(workspace, sorted(bag.DOCUMENT_PATHS))


def _build_checksums_target(workspace):
    def check_edition_files(checksums_path):
        checksums = EditionChecksums(checksums_path.parent)
        return list(checksums.check_files(bag.DirectoryListing.from_directory(checksums_path.parent)))

    write_file(workspace.directory / "edition/a", b"")
    seed = b"0" * 64 + b"  a\n" + b"1" * 64 + b" *./b/c\r\n"
    return _build_file_target(workspace.directory / "edition/SHA256SUMS", check_edition_files, [seed])


def _build_signatures_target(_workspace):
    private_keys = (
        ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)),
        ec.derive_private_key(7, ec.SECP256R1()),
    )
    lines_by_signature = [signatures.sign_message(b"sums", key).splitlines() for key in private_keys]
    header, *_, footer = lines_by_signature[0]

    def verify_signature_blob(blob):
        armoured_signature = b"\n".join([header, base64.b64encode(blob), footer])
        return signatures.verify_signature(b"sums", armoured_signature, Location("sig"))

    seeds = [base64.b64decode(b"".join(body_lines)) for _, *body_lines, _ in lines_by_signature]
    return FuzzTarget(verify_signature_blob, seeds)


def _build_signers_target(workspace):
    signer_line = (CORPUS_DIRECTORY / "dc70851/editions/allowed_signers").read_bytes()
    signer_options = b' namespaces="wmt*,!x",valid-after="20200101",valid-before="209901010000Z" '
    return _build_file_target(
        workspace.directory / "signers",
        read_signers,
        [signer_line, signer_line.replace(b" ", signer_options, 1)],
    )


def _create_tar_seed(mode):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        member = tarfile.TarInfo("é/a")
        member.size = 2
        archive.addfile(member, io.BytesIO(b"ab"))
    return stream.getvalue()[:_MAX_TAR_SEED_SIZE]


def _create_zip_seed():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in ("a/", "a/b", "c"):
            archive.writestr(zipfile.ZipInfo(name), b"ab" * 9, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _build_archives_target(workspace):
    def list_archive(path):
        with open_archive(path) as directory:
            return bag.DirectoryListing.from_directory(directory)

    seeds = [*map(_create_tar_seed, ("w", "w:gz", "w:xz", "w:bz2")), _create_zip_seed()]
    return _build_file_target(workspace.directory / "archive", list_archive, seeds)


TARGET_BUILDERS: dict[str, Callable[[FuzzWorkspace], FuzzTarget]] = {
    "tables": _build_tables_target,
    "importers": _build_importers_target,
    "task_lists": _build_task_lists_target,
    "plans": _build_plans_target,
    "studies": _build_studies_target,
    "sites": _build_sites_target,
    "tags": _build_tags_target,
    "documents": _build_documents_target,
    "checksums": _build_checksums_target,
    "signatures": _build_signatures_target,
    "signers": _build_signers_target,
    "archives": _build_archives_target,
}


def is_input_accepted(target, content):
    """Return whether `target` reads `content` without a coded problem. Other exceptions propagate."""
    try:
        target.read_input(content)
    except WmtpubError:
        return False
    except OSError as error:
        # The command line reports an operating system error as a coded problem.
        assert error.errno
        return False
    return True
