"""Write Inspect logs with its mock model, and print each model's metrics as JSON.

Run it with Inspect's interpreter: write_inspect_logs.py LOG_DIRECTORY SAMPLE_COUNT EPOCH_COUNT MODEL_COUNT
"""

import json
import sys

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, includes, mean, scorer
from inspect_ai.solver import generate, solver

# Each model's name, failure period and log format.
MODELS = (("a", 3, "eval"), ("b", 2, "json"))


def create_responder(failure_period):
    """Create a mock model's callback, which fails each sample whose id is a multiple of `failure_period`."""

    def generate_output(messages, tools, tool_choice, config):
        prompt = messages[-1].text
        _, _, sample_id_text = prompt.rpartition(" ")
        sample_id = int(sample_id_text)
        output = ModelOutput.from_content("mock", "yes" if sample_id % failure_period else "no")
        output.usage = ModelUsage(
            input_tokens=10, output_tokens=5, total_tokens=18, input_tokens_cache_read=3
        )
        return output

    return generate_output


@solver
def raise_on_seventh_sample():
    """Create a solver that raises an exception with a private message."""

    async def solve(state, generate):
        if state.sample_id == 7:
            raise RuntimeError("SECRET-TRANSCRIPT")
        return state

    return solve


# Inspect names a scorer or a task after its function.
@scorer(metrics={"style": [mean()], "exact": [accuracy()]})
def rubric():
    """Create a scorer whose value has the keys `style` and `exact`."""

    async def score(state, target):
        return Score(value={"style": state.sample_id % 5 / 4, "exact": "C" if state.epoch == 1 else "P"})

    return score


@inspect_ai.task
def quiz(sample_count):
    """Create a task with `sample_count` samples."""
    samples = [
        Sample(
            f"SECRET-TRANSCRIPT {sample_id}", target="yes", id=sample_id, metadata={"topic": sample_id % 4}
        )
        for sample_id in range(1, sample_count + 1)
    ]
    return inspect_ai.Task(
        samples, solver=[raise_on_seventh_sample(), generate()], scorer=[includes(), rubric()]
    )


def get_first_metric_value(score):
    """Return the value of the first metric of `score`."""
    first_metric, *_ = score.metrics.values()
    return first_metric.value


def main():
    """Evaluate the mock models as the command line specifies."""
    _, log_directory, *count_arguments = sys.argv
    sample_count, epoch_count, model_count = map(int, count_arguments)
    metrics_by_model = {}
    for model_name, failure_period, log_format in MODELS[:model_count]:
        [log] = inspect_ai.eval(
            quiz(sample_count),
            model=get_model(f"mockllm/{model_name}", custom_outputs=create_responder(failure_period)),
            epochs=epoch_count,
            log_dir=log_directory,
            log_format=log_format,
            fail_on_error=False,
            display="none",
        )
        metrics_by_model[log.eval.model] = {
            score.name: get_first_metric_value(score) for score in log.results.scores
        }
    print(json.dumps(metrics_by_model))


if __name__ == "__main__":
    main()
