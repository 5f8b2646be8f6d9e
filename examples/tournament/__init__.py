"""A small comprehensive tournament, run live by performing each next step that `wmtpub status` reports."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from examples.study_copy import write_study_file
from examples.tournament import scripts
from tools.local_engine import ensure_engine
from wmtpub import api
from wmtpub.runner.mock_provider import serve_mock_provider
from wmtpub.study.stages import StepAction, StudyStep

EXAMPLE_DIRECTORY = Path(__file__).parent
LIVE_EXAMPLE_DIRECTORY = EXAMPLE_DIRECTORY.parent / "live"


def _copy_study(output_directory: Path, provider_url: str) -> Path:
    study_directory = output_directory / "study"
    shutil.copytree(EXAMPLE_DIRECTORY / "judging", study_directory / "judging")
    for name in ("tasks", "agent"):
        shutil.copytree(LIVE_EXAMPLE_DIRECTORY / name, study_directory / name)
    write_study_file(EXAMPLE_DIRECTORY, study_directory, provider_url)
    return study_directory


def _perform_action(action: StepAction, study_directory: Path, bundle_directory: Path) -> None:
    match action:
        case StepAction.ADMIT:
            api.admit(study_directory)
        case StepAction.FREEZE:
            api.freeze(study_directory)
        case StepAction.REVIEW:
            service = api.review(study_directory)
            for reviewer in service.count_pending_items():
                service.script(reviewer, scripts.answer_as_human_reviewer)
        case StepAction.UNMASK:
            api.review(study_directory).unmask_stage()
        case StepAction.SEAL:
            api.seal(study_directory, bundle_directory)
        case _:
            api.run(study_directory)


def run_steps(output_directory: Path) -> Iterator[StudyStep]:
    """Yield each step and then perform it. The last seals the bundle `tournament` in `output_directory`."""
    with ensure_engine(), serve_mock_provider(scripts.generate_provider_reply) as provider_url:
        study_directory = _copy_study(output_directory, provider_url)
        previous_step = None
        while previous_step is None or previous_step.action != StepAction.SEAL:
            step = api.status(study_directory).step
            if step == previous_step:
                raise SystemExit(f"The step `{step.action}` made no progress: {step.reason}")
            yield step
            _perform_action(step.action, study_directory, output_directory / "tournament")
            previous_step = step
