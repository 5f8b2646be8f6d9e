"""The sentences about companion analyses that the site, the exports and the terminal share."""

from wmtpub.catalog import formats
from wmtpub.catalog.companions.contract import build_contract_statement
from wmtpub.model.enums import RegressionStatus
from wmtpub.model.results import ContractResultDict, UnscoredResultDict
from wmtpub.presentation.wording import Wording, format_sentence
from wmtpub.util.text import format_truncated_list

CONTRACT_WORDING: Wording = {
    "contract.headline": "{verdict}: its {outcome} differs by {difference} ({interval}).{retrospective}",
    "contract.retrospective": " The contract is {verdict}.",
    "verdict.clears": "{challenger} {verdict} the useful margin of {margin} points over {incumbent}",
    "verdict.falls-short": "{challenger} {verdict} of the useful margin of {margin} points over {incumbent}",
    "verdict.unresolved": (
        "Whether {challenger} gains the useful margin of {margin} points over {incumbent} is {verdict}"
    ),
    "verdict.barred": "The contract {verdict} replacing {incumbent} with {challenger}",
    "interval.bounded": "interval {lower_bound} to {upper_bound}",
    "interval.unbounded": "no interval",
}

FIT_FAILURE_MESSAGES = {
    RegressionStatus.TOO_FEW_ROWS: "too few rows have both variables and bear on the slope",
    RegressionStatus.ONE_CLUSTER: "its rows lie in one cluster",
    RegressionStatus.NO_VARIANCE: "the response does not vary, or is fitted exactly",
    RegressionStatus.COLLINEAR: "the predictor does not vary apart from the other terms",
    RegressionStatus.SEPARATED: "the terms separate successes from failures, so no finite estimate exists",
    RegressionStatus.TOO_LARGE: "it is past the limit on rows times columns",
}

UNBALANCED_SELECTION_WARNING = (
    "The selection does not have the same number of tasks in each band of each group."
)

_MAX_LISTED_TASKS = 10
_CONTRACT_REASON_MESSAGES = {
    "over-budget": "The challenger spends more than a budget allows.",
    "fails-gates": "The challenger fails a role gate.",
    "readings-differ": "The verdict depends on how rows with no outcome, or no review, are counted.",
    "uncalibrated": "The interval is not calibrated for this design, so it only describes.",
    "picked": (
        "The pair was picked from a larger field with the results in view, and its distance from the "
        "margin does not survive an adjustment for that."
    ),
    "untested-repositories": "No task comes from some of the repositories that the contract is about.",
    "budget-unknown": "What the challenger spent is unknown, so a budget cannot be checked.",
}


def format_contract_sentence(contract: ContractResultDict, registration: str) -> str:
    """Describe the verdict of `contract` in a study with `registration`."""
    return format_sentence(build_contract_statement(contract, registration), CONTRACT_WORDING)


def format_contract_remarks(contract: ContractResultDict) -> list[str]:
    """Return a sentence for any differing indicated verdict of `contract`, and one for each reason."""
    remarks = []
    if contract["indicated"] not in (contract["verdict"], "unresolved"):
        remarks.append(
            f"Taken at face value, the interval {formats.format_identifier(contract['indicated'])}."
        )
    return remarks + [_CONTRACT_REASON_MESSAGES[reason] for reason in contract["reasons"]]


def format_unscored_sentence(unscored_result: UnscoredResultDict) -> str:
    """List the tasks of `unscored_result`, or state that no task is unscored."""
    if not unscored_result["tasks"]:
        return "No task is in the subsets that the plan declares unscored, so every task is in the means."
    task_list = format_truncated_list(unscored_result["tasks"], _MAX_LISTED_TASKS)
    return f"No grader scores these tasks, so they are in no mean: {task_list}."
