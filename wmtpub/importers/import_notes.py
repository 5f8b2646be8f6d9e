"""The notes that an import prints: what it read, what it skipped, and how it grouped the results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.model import Notice, Run, System
from wmtpub.importers.row_assignment import AttemptsByRow, RunsByCandidate
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import list_distinct
from wmtpub.util.text import format_count_with_noun, format_truncated_list

_MAX_LINES_PER_LIST = 12


def _truncate_lines(lines: Sequence[str], plural_noun: str) -> Iterator[str]:
    yield from lines[:_MAX_LINES_PER_LIST]
    if len(lines) > _MAX_LINES_PER_LIST:
        yield f"  and {len(lines) - _MAX_LINES_PER_LIST:,} more {plural_noun}, which the bundle lists"


def _describe_files(files: Sequence[SourceFile]) -> Iterator[str]:
    for format_name, file_count in Counter(file.format_name for file in files if file.format_name).items():
        yield f"Read {format_count_with_noun(file_count, 'file')} as {format_name}."
    skipped_files_by_reason = defaultdict(list)
    for file in files:
        if not file.format_name:
            skipped_files_by_reason[file.skip_reason].append(file)
    for reason, skipped_files in skipped_files_by_reason.items():
        if len(skipped_files) == 1:
            yield f"Skipped {skipped_files[0].name}: {reason}."
        else:
            file_names = format_truncated_list(
                list_distinct(file.stored_name for file in skipped_files), max_items=3
            )
            yield f"Skipped {len(skipped_files):,} files ({file_names}), each because {reason}."


def _describe_origin(candidate: str, runs: Sequence[Run]) -> str:
    if run_names := [run.name for run in runs if run.name and run.name != candidate]:
        origin = format_truncated_list(run_names, max_items=2)
    else:
        file_count = len({attempt.file for run in runs for attempt in run.attempts})
        origin = format_count_with_noun(file_count, "file") if file_count > 1 else runs[0].file.name
    return f"{len(runs):,} runs ({origin})" if len(runs) > 1 else origin


def _describe_candidates(runs_by_candidate: RunsByCandidate, rows: AttemptsByRow) -> Iterator[str]:
    row_counts = Counter(row_key.candidate for row_key in rows)
    candidate_tasks = {(row_key.candidate, row_key.task) for row_key in rows}
    task_counts = Counter(candidate for candidate, _ in candidate_tasks)
    for candidate, runs in sorted(runs_by_candidate.items()):
        attempt_count = sum(len(run.attempts) for run in runs)
        yield (
            f"  {candidate}: {format_count_with_noun(attempt_count, 'attempt')} "
            f"for {format_count_with_noun(row_counts[candidate], 'row')} "
            f"on {format_count_with_noun(task_counts[candidate], 'task')}, "
            f"from {_describe_origin(candidate, runs)}"
        )


def _describe_notices(notices: Sequence[Notice], candidate_ids: Mapping[System, str]) -> Iterator[str]:
    candidates_by_text: dict[str, list[str]] = {}
    for notice in notices:
        candidates = candidates_by_text.setdefault(notice.message.text, [])
        if notice.system:
            candidates.append(candidate_ids[notice.system])
    for text, candidates in candidates_by_text.items():
        candidate_names = format_truncated_list(list_distinct(candidates), max_items=2)
        subject = f" on {candidate_names}" if candidates else ""
        yield f"Note{subject}: {text}"


def iter_import_notes(
    context: ImportContext,
    candidate_ids: Mapping[System, str],
    runs_by_candidate: RunsByCandidate,
    rows: AttemptsByRow,
) -> Iterator[str]:
    """Yield the notes on `context`, as grouped by `candidate_ids`, `runs_by_candidate` and `rows`."""
    yield from _describe_files(context.files)
    yield from list_distinct(context.notes)
    candidate_count_text = format_count_with_noun(len(runs_by_candidate), "candidate")
    yield f"Grouped into {candidate_count_text} (a plan's `candidates` renames or merges them):"
    yield from _truncate_lines(list(_describe_candidates(runs_by_candidate, rows)), "candidates")
    yield from _truncate_lines(list(_describe_notices(context.notices, candidate_ids)), "notes")
