"""The public functions, one for each command. docs/api.md has examples.

Each raises `InputError` for an invalid argument or unreadable input, and `EvidenceError` for invalid
evidence. Imports are local to each function, so that a command loads only the libraries that it uses.
"""

# Without this import, `inspect.signature` raises NameError on the types imported under TYPE_CHECKING.
from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wmtpub.errors import EvidenceError, InputError, Location, Problem, ProblemCode, WmtpubError
from wmtpub.util.memory import disable_gc

if TYPE_CHECKING:
    from wmtpub.bundle.seal import SealedBundle
    from wmtpub.planning.exposure import ExposureReport
    from wmtpub.planning.report_types import DesignReportDict
    from wmtpub.planning.status import StudyStatus
    from wmtpub.presentation.sentences import ReadableResultsDict
    from wmtpub.publish.edition import Edition
    from wmtpub.review.service import ReviewService
    from wmtpub.runner.dispatch import ProgressCallback
    from wmtpub.study.config import Study
    from wmtpub.study.freezing import FreezeResult
    from wmtpub.study.stages import StudyStep
    from wmtpub.study.task_admission import AdmissionResult
    from wmtpub.verify import VerificationReport, Verified

__all__ = [
    "EvidenceError",
    "InputError",
    "Problem",
    "SealResult",
    "WmtpubError",
    "admit",
    "analyze",
    "build_site",
    "defect",
    "design",
    "export_csv",
    "export_markdown",
    "exposure",
    "freeze",
    "import_results",
    "init",
    "load",
    "release",
    "review",
    "run",
    "seal",
    "status",
    "verify",
]

MISSING_OUTPUT_PATH = ProblemCode("call.no-out", "Pass `--out BUNDLE`, or set `out` in the plan.")
INVALID_DIGEST = ProblemCode("call.digest", "Pass the full SHA-256 digest: 64 hexadecimal digits.")
PATH_NOT_FOUND = ProblemCode("call.not-found", "Check the path.")
BUNDLE_NOT_SIGNED = ProblemCode(
    "signature.bundle", "Only an edition is signed. Verify the edition that contains this bundle."
)

type StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class SealResult:
    """A new bundle's `path` and `identity`, its `results` as `analyze` returns them, and `notes` on it."""

    path: Path
    identity: str
    results: ReadableResultsDict
    notes: Sequence[str]


def _convert_optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def _require_existing_path(path: StrPath) -> Path:
    if not os.path.exists(path):
        location = Location(os.fspath(path))
        raise InputError(PATH_NOT_FOUND.create_problem(location, "no such file or directory"))
    return Path(path)


def _load_study(study_directory: StrPath) -> Study:
    from wmtpub.study.config import load_study

    return load_study(Path(study_directory))


def _build_seal_result(bundle: SealedBundle, notes: Sequence[str]) -> SealResult:
    from wmtpub.presentation.sentences import build_readable_results

    return SealResult(bundle.path, bundle.identity, build_readable_results(bundle.results), notes)


def _parse_digest(text: str | None, option_name: str) -> str | None:
    if text is None:
        return None
    digest = text.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        cause = f"invalid SHA-256 digest: expected 64 hexadecimal digits, got {text!r}"
        raise InputError(INVALID_DIGEST.create_problem(Location(option_name), cause))
    return digest


@disable_gc()
def import_results(
    sources: StrPath | Iterable[StrPath],
    out: StrPath | None = None,
    *,
    plan: StrPath | None = None,
    tasks: StrPath | None = None,
    pair: Sequence[str] | None = None,
    family: str | None = None,
    profile: str | None = None,
    interval: str | None = None,
    format: str | None = None,
    scale: float | None = None,
) -> SealResult:
    """Seal other harnesses' results into a new bundle. An argument overrides the same key of `plan`.

    Args:
        sources: The result files or directories.
        out: The bundle directory to create.
        plan: A YAML import plan, or the directory of a frozen study.
        tasks: A file that lists the ids of the assigned tasks, one per line.
        pair: The two candidates to compare.
        family: The column or task attribute that groups tasks into families.
        profile: "scores", or "reference" to apply the protocol's caps and role gates.
        interval: The method of the paired interval.
        format: The only format to read. By default, each file's format is detected.
        scale: The maximum score in `sources`.
    """
    from wmtpub.bundle.seal import seal_bundle
    from wmtpub.importers import import_sources
    from wmtpub.util.atomic import check_target_absent

    if out is not None:
        check_target_absent(Path(out))
    paths = [Path(sources)] if isinstance(sources, str | os.PathLike) else [Path(path) for path in sources]
    overrides = {
        "out": _convert_optional_path(out),
        "tasks": _convert_optional_path(tasks),
        "pair": pair,
        "family": family,
        "profile": profile,
        "interval": interval,
        "format": format,
        "scale": scale,
    }
    import_result = import_sources(paths, _convert_optional_path(plan), overrides)
    if import_result.output_directory is None:
        cause = "expected an output directory in `--out` or in the plan's `out`, got neither"
        raise InputError(MISSING_OUTPUT_PATH.create_problem(Location("--out"), cause))
    bundle = seal_bundle(import_result.plan, import_result.ledger, import_result.output_directory)
    return _build_seal_result(bundle, import_result.notes)


@disable_gc()
def verify(
    path: StrPath,
    *,
    expect: str | None = None,
    signers: StrPath | None = None,
    sources: StrPath | None = None,
    freeze: str | None = None,
    tsa_roots: StrPath | None = None,
) -> VerificationReport:
    """Check a bundle or an edition, and return a report that is true only if it is valid.

    Args:
        path: The directory of the bundle or edition, or a zip or tar archive of that directory.
        expect: The expected identity of the bundle or edition.
        signers: An OpenSSH allowed-signers file. One of these signers must have signed the edition.
        sources: A directory of the original or withheld files, to check against their digests.
        freeze: The freeze digest that was published before the study ran.
        tsa_roots: A file of the certificates of trusted time-stamp authorities.
    """
    from wmtpub.bundle.archives import open_archive
    from wmtpub.verify import VerificationReport, check_bundle

    expected_identity = _parse_digest(expect, "--expect")
    freeze_digest = _parse_digest(freeze, "--freeze")
    source_directory = None if sources is None else _require_existing_path(sources)
    tsa_roots_path = None if tsa_roots is None else _require_existing_path(tsa_roots)
    try:
        with open_archive(_require_existing_path(path)) as directory:
            if not (directory / "bagit.txt").exists():
                from wmtpub.verify import edition

                if edition.is_edition(directory):
                    return edition.check_edition(
                        directory,
                        expect=expected_identity,
                        signers=_convert_optional_path(signers),
                        source_directory=source_directory,
                        freeze=freeze_digest,
                        tsa_roots=tsa_roots_path,
                    )
            report, _ = check_bundle(
                directory,
                expect=expected_identity,
                source_directory=source_directory,
                freeze=freeze_digest,
                tsa_roots=tsa_roots_path,
            )
    except EvidenceError as error:
        return VerificationReport("archive", "", list(error.problems))
    if signers is not None:
        cause = "`--signers` requires a signature: expected an edition, got a bundle"
        report.problems.append(BUNDLE_NOT_SIGNED.create_problem(Location(os.fspath(path)), cause))
    return report


def load(bundle: StrPath) -> Verified:
    """Verify `bundle`, a directory or an archive, and return its records, rows and results."""
    from wmtpub.bundle.archives import open_archive
    from wmtpub.verify import verify_bundle

    with open_archive(_require_existing_path(bundle)) as directory:
        return verify_bundle(directory)


def analyze(bundle: StrPath) -> ReadableResultsDict:
    """Verify `bundle`, and return its results as `analyze --json` prints them."""
    from wmtpub.presentation.sentences import build_readable_results

    return build_readable_results(load(bundle).results)


@disable_gc()
def export_csv(bundle: StrPath) -> bytes:
    """Verify `bundle`, and return its rows as `analyze --csv` prints them."""
    from wmtpub.catalog.bundle_data import BundleData
    from wmtpub.presentation.exports import render_rows_csv

    verified_bundle = load(bundle)
    return render_rows_csv(
        BundleData(verified_bundle.identity, verified_bundle.tournament, verified_bundle.results)
    )


def export_markdown(bundle: StrPath) -> str:
    """Verify `bundle`, and return its results as `analyze --markdown` prints them."""
    from wmtpub.presentation.exports import render_results_markdown
    from wmtpub.presentation.sentences import build_readable_results

    verified_bundle = load(bundle)
    results = build_readable_results(verified_bundle.results)
    return render_results_markdown(verified_bundle.tournament.plan.title, verified_bundle.identity, results)


@disable_gc()
def build_site(*sources: StrPath, out: StrPath = "public") -> Path:
    """Build a site in the directory `out`, and return that path.

    `sources` are either bundles or one directory that contains `site.yaml`, by default `site/`.
    """
    from wmtpub.publish.build import build_static_site

    build_static_site([Path(source) for source in sources], Path(out))
    return Path(out)


def release(
    *sources: StrPath,
    version: str,
    out: StrPath,
    key: StrPath | None = None,
    passphrase: Callable[[], str] | None = None,
) -> Edition:
    """Write a new edition to the subdirectory `version` of `out`, and return it.

    `sources` are either bundles or one directory that contains `site.yaml`, as for `build_site`.
    `key` is an OpenSSH private key to sign with. `passphrase` is called only if that key is encrypted.
    """
    from wmtpub.publish import edition

    source_paths = [Path(source) for source in sources]
    return edition.release_edition(source_paths, version, Path(out), _convert_optional_path(key), passphrase)


def design(study: StrPath, pilot: StrPath | None = None) -> DesignReportDict:
    """Return the power and cost of `study`, as `design --json` prints them.

    `pilot` is a bundle from which to estimate the variance and the resource usage of an attempt.
    """
    from wmtpub.planning.design_report import build_design_report

    return build_design_report(_load_study(study), None if pilot is None else _require_existing_path(pilot))


def init(study: StrPath, scope: str = "comparator", bundle: StrPath | None = None) -> tuple[Path, list[str]]:
    """Write the starter study for `scope`, or a replication of any `bundle`, in the directory `study`.

    Returns the path of its `study.yaml`, and the names of the tasks whose directories `bundle` lacks.
    """
    from wmtpub.study.starters import render_starter, write_study

    if bundle is None:
        return write_study(Path(study), render_starter(scope)), []
    from wmtpub.study.replication import create_replication_study

    return create_replication_study(_require_existing_path(bundle), Path(study))


def admit(study: StrPath) -> list[AdmissionResult]:
    """Test the evaluator of each new or changed task of `study`, and return every task's result."""
    from wmtpub.runner.executor_factory import open_executor
    from wmtpub.study.task_admission import admit_tasks

    return admit_tasks(_load_study(study), open_executor)


def freeze(study: StrPath, *, again: bool = False, timestamp: str | None = None) -> FreezeResult:
    """Create the next freeze of `study`, or check `study` against its latest freeze if no freeze is due.

    `again` replaces the latest freeze. `timestamp` is the URL of an RFC 3161 time-stamp authority.
    """
    from wmtpub.runner.executor_factory import open_executor
    from wmtpub.study.freezing import freeze_study

    return freeze_study(_load_study(study), open_executor, replace_latest=again, authority_url=timestamp)


def run(
    study: StrPath, watcher: ProgressCallback = lambda _: None, *, cluster: str | None = None
) -> StudyStep:
    """Run or resume the frozen `study`, and return the first step that needs its author or reviewers.

    `watcher` receives each progress update. `cluster` is the address of a Ray cluster to run containers on.
    """
    from wmtpub.review.step_handlers import REVIEW_STEP_HANDLERS
    from wmtpub.review.steps import determine_next_step
    from wmtpub.runner.executor_factory import open_executor
    from wmtpub.runner.scheduler import run_study

    return run_study(
        replace(_load_study(study), cluster_address=cluster),
        open_executor,
        determine_next_step,
        REVIEW_STEP_HANDLERS,
        watcher,
    )


def review(study: StrPath) -> ReviewService:
    """Open the human review of `study`, to serve its page, exchange packets, test the judges or unmask."""
    from wmtpub.review.service import ReviewService

    return ReviewService(_load_study(study))


def exposure(study: StrPath) -> ExposureReport:
    """Return upper bounds on the remaining requests and cost of `study`, as `run --dry-run` prints them."""
    from wmtpub.planning.exposure import estimate_exposure
    from wmtpub.review.licensing_cases import count_holdout_patches

    return estimate_exposure(_load_study(study), count_holdout_patches)


def status(study: StrPath) -> StudyStatus:
    """Return the progress of `study` and its next step."""
    from wmtpub.planning.status import get_status
    from wmtpub.review import steps

    return get_status(_load_study(study), steps)


def defect(study: StrPath, task: str, remedy: str, reason: str, repetition: int = 1) -> None:
    """Record a defect in the evaluation of `task` in `study`, described by `reason` (§9.4).

    `remedy` is "re-evaluation", "replacement" or "quarantine". A replacement reassigns `repetition`.
    """
    from wmtpub.runner.executor_factory import open_executor
    from wmtpub.study.defects import declare_defect

    declare_defect(_load_study(study), open_executor, task, remedy, reason, repetition)


def seal(study: StrPath, out: StrPath | None = None) -> SealResult:
    """Seal the finished `study`, or its pilot, into the new bundle `out`, by default a subdirectory."""
    from wmtpub.study.sealing import seal_study

    bundle = seal_study(_load_study(study), _convert_optional_path(out))
    return _build_seal_result(bundle, bundle.notes)
