"""The description and the command of a study's next step, which the study commands print."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wmtpub.planning.status import StudyStatus
    from wmtpub.study.stages import StudyStep


def format_step_command(step: StudyStep, study_directory: Path) -> str:
    """Return the shell command that performs `step` on the study in `study_directory`."""
    from wmtpub.study.stages import StepAction

    study_argument = shlex.quote(str(study_directory))
    commands_by_action = {
        StepAction.EDIT: f"wmtpub admit {study_argument}",
        StepAction.ADMIT: f"wmtpub admit {study_argument}",
        StepAction.FREEZE: f"wmtpub freeze {study_argument}",
        StepAction.REFREEZE: f"wmtpub freeze {study_argument} --again",
        StepAction.DEFECT: f"wmtpub defect {study_argument} TASK --remedy re-evaluation --reason TEXT",
        StepAction.CONFIGURE_REVIEW: f"wmtpub status {study_argument}",
        StepAction.REVIEW: f"wmtpub review {study_argument}",
        StepAction.UNMASK: f"wmtpub review {study_argument} --unmask",
        StepAction.IMPORT: f"wmtpub import RESULTS --plan {study_argument} --out BUNDLE",
        StepAction.SEAL: f"wmtpub seal {study_argument}",
    }
    return commands_by_action.get(step.action, f"wmtpub run {study_argument}")


def format_next_step_lines(status: StudyStatus, study_directory: Path) -> list[str]:
    """Return lines that give the next step in `status`, and its command for `study_directory`."""
    if status.busy:
        return ["Another wmtpub command is running on this study."]
    return [f"Next: {status.step.reason}.", f"  {format_step_command(status.step, study_directory)}"]
