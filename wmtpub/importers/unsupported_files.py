"""Recognition of known files that contain no per-task verdicts."""

from wmtpub.importers.source_files import SourceFile

UNKNOWN_FORMAT_REASON = "the file is not in a known result format"
DUPLICATE_RESULTS_REASON = "the file duplicates the results of another file"


def _identify_aggregate_file(file: SourceFile) -> str | None:
    if {"evaluation_id", "evaluation_results"} <= file.keys:
        return "an Every Eval Ever record"
    if {"rows", "n_tasks_in_set"} <= file.keys:
        return "a DeepSWE leaderboard"
    if {"n_total_trials", "stats"} <= file.keys:
        return "a Harbor job's summary, without its trial directories"
    if {"results", "n-shot"} <= file.keys:
        return "an lm-evaluation-harness summary, without the files of `--log_samples`"
    if {"benchmark", "score"} <= file.row_keys:
        return "an OpenHands index entry, without its instance_results"
    if file.base_name.startswith("resolved_by_"):
        return "a SWE-bench submission's totals"
    if file.base_name == "results.txt" and b"pass_rate_1" in file.read_bytes():
        return "Aider's summary"
    return None


def _identify_ungraded_file(file: SourceFile) -> str | None:
    if {"schema_version", "agent", "steps"} <= file.keys:
        return "an ATIF trajectory"
    if "model_patch" in file.row_keys or file.base_name == "preds.json":
        return "a file of SWE-bench predictions"
    return None


def get_rejection_reason(file: SourceFile) -> str | None:
    """Return why `file` cannot be imported if it is of a known kind without verdicts, and otherwise None."""
    if description := _identify_aggregate_file(file):
        return f"the file contains only aggregates, and no per-task results ({description})"
    if description := _identify_ungraded_file(file):
        return f"the file contains no verdicts ({description})"
    return None
