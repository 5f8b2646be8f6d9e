"""The OpenHands index: `MODEL/instance_results/BENCHMARK.json`, with the model's scores and metadata."""

from collections.abc import Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.swebench_instances import add_instance_results, has_instance_results
from wmtpub.importers.model import Run
from wmtpub.importers.raw_json import JsonObject
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import count_decimals
from wmtpub.util.json_types import JsonValue

_DEFAULT_BENCHMARK = "swe-bench"


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains one model's instance results for one benchmark."""
    *_, directory_name = file.get_ancestor_parts()
    if directory_name != "instance_results" or not file.keys:
        return False
    return has_instance_results(file.load_object())


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add to `context` one run for each of `files` that belongs to the selected benchmark."""
    benchmarks = sorted({file.stem for file in files})
    benchmark = benchmarks[0]
    with context.reading(files[0]):
        default_benchmark = _DEFAULT_BENCHMARK if _DEFAULT_BENCHMARK in benchmarks else benchmarks[0]
        benchmark = context.select_benchmark(benchmarks, default_benchmark)
    for file in files:
        if file.stem == benchmark:
            with context.reading(file):
                _read_model_results(file, context)


def _read_model_results(file: SourceFile, context: ImportContext) -> None:
    system = context.system(file, file.get_ancestor_name(levels_up=2), file)
    run = context.run(system, name=None, file=file)
    add_instance_results(file.load_object(), run, file, context)
    _, metadata = context.load_sibling_object(file, "metadata.json", levels_up=2)
    scored_agent_version = _read_scores(file, run, context)
    system.record_configuration(
        model=metadata.find_value("model"),
        harness=metadata.find_value("agent_name"),
        harness_version=scored_agent_version or metadata.find_value("agent_version"),
    )


def _read_scores(file: SourceFile, run: Run, context: ImportContext) -> JsonValue:
    """Add to `context` the score that `scores.json` states for `run` on the benchmark of `file`.

    Return the agent version of that entry, if it has one.
    """
    scores_file = file.find_sibling("scores.json", levels_up=2)
    if scores_file is None or context.register_source(scores_file).load_json() in ("", {}):
        return None
    agent_version = None
    for index, (_, value) in enumerate(scores_file.iter_json_rows()):
        entry = JsonObject(value, f"{scores_file.base_name}[{index}]")
        if entry.get_value("benchmark") == file.stem:
            score = entry.get_number("score")
            context.add_headline(run, scores_file, "score", score, count_decimals(score))
            agent_version = entry.find_value("agent_version") or agent_version
    return agent_version
