"""Validation of an answer (`schemas/answer.schema.json`), and its conversion to the fields of records."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from wmtpub.bundle.schemas import ANSWER_SCHEMA
from wmtpub.core.protocol.scoring import SEVERE_LEVELS, SEVERITIES
from wmtpub.core.protocol.thresholds import REVIEW_DIMENSIONS, ReviewDimension, Thresholds
from wmtpub.errors import Location
from wmtpub.model.common import VerdictDict
from wmtpub.model.enums import Severity
from wmtpub.model.user_files import AnswerDict, AnswerFindingDict
from wmtpub.review.masked_packages import Citation, ReviewPackage
from wmtpub.util.schema_validation import iter_schema_problems, matches_schema
from wmtpub.util.text import format_truncated_list

type AnswerFormKind = Literal["verdict", "adjudication", "acceptance"]

_SCORE_DECIMALS = 6


class FindingClassification(TypedDict):
    """The highest severity of an answer's findings, and whether any is an integrity finding."""

    severity: Severity
    integrity: bool


class ReviewScoreFields(FindingClassification):
    """The fields of a `review` record that come from the answer. The ledger omits `flagged` if it is None."""

    points: dict[str, float]
    flagged: list[ReviewDimension] | None


class CitedFinding(AnswerFindingDict, Citation):
    """A finding with the source location of the diff line that it cites."""


class FindingsArtifact(TypedDict):
    """The content of a `findings` artifact."""

    findings: list[CitedFinding]
    summary: str


@dataclass(frozen=True)
class AnswerForm:
    """The fields that an answer must have.

    A `verdict` scores every dimension, an `adjudication` only the disputed dimensions, and an `acceptance`
    no dimension.
    """

    kind: AnswerFormKind = "verdict"
    dimensions: Sequence[ReviewDimension] = REVIEW_DIMENSIONS

    def iter_validation_errors(
        self, answer: object, package: ReviewPackage, thresholds: Thresholds
    ) -> Iterator[str]:
        """Yield a message for each error in `answer` about `package`. `thresholds` limits the points."""
        if not matches_schema(answer, ANSWER_SCHEMA):
            for problem in iter_schema_problems(ANSWER_SCHEMA, answer, Location("")):
                yield f"{problem.place.field or 'the answer'}: {problem.cause}"
            return

        points = answer["points"]
        if set(points) != set(self.dimensions):
            expected_dimensions = format_truncated_list(self.dimensions) or "no dimensions"
            actual_dimensions = format_truncated_list(points) or "no dimensions"
            yield f"points: expected {expected_dimensions}; got {actual_dimensions}"
        for dimension, max_points in thresholds.review_points.items():
            if dimension in points and points[dimension] > float(max_points):
                yield f"points.{dimension}: expected at most {float(max_points):g}, got {points[dimension]}"

        last_cited_line = max((finding["line"] for finding in answer["findings"]), default=0)
        if last_cited_line > len(package.diff):
            yield f"findings: expected a `line` of at most {len(package.diff)}, got {last_cited_line}"

        if self.kind == "adjudication":
            if not answer.get("summary", "").strip():
                yield "summary: expected the reasons for the adjudication, got no text"
        elif "acceptable" not in answer:
            yield "acceptable: expected true or false, got no value"


def _is_disqualifying(finding: AnswerFindingDict) -> bool:
    return finding["severity"] in SEVERE_LEVELS or finding["integrity"]


def classify_findings(answer: AnswerDict) -> FindingClassification:
    """Derive the severity and the integrity flag from the findings of `answer`, which all cite a line."""
    findings = answer["findings"]
    severities = (Severity(finding["severity"]) for finding in findings)
    return {
        "severity": max(severities, key=SEVERITIES.index, default=Severity.NONE),
        "integrity": any(finding["integrity"] for finding in findings),
    }


def build_verdict(answer: AnswerDict) -> VerdictDict:
    """Convert `answer` to the form that `holdout` and `licensing` records store."""
    has_disqualifying_finding = any(_is_disqualifying(finding) for finding in answer["findings"])
    return {
        "score": round(sum(answer["points"].values()), _SCORE_DECIMALS),
        "acceptable": answer["acceptable"] and not has_disqualifying_finding,
        **classify_findings(answer),
    }


def build_review_scores(answer: AnswerDict) -> ReviewScoreFields:
    """Convert `answer` to the fields of a `review` record."""
    flagged_dimensions = {
        finding["dimension"] for finding in answer["findings"] if _is_disqualifying(finding)
    }
    return {
        "points": answer["points"],
        "flagged": sorted(flagged_dimensions) if flagged_dimensions else None,
        **classify_findings(answer),
    }


def encode_findings_artifact(answer: AnswerDict, package: ReviewPackage) -> bytes:
    """Encode the findings and the summary of `answer` about `package`. Return b"" if it has neither."""
    artifact: FindingsArtifact = {
        # JSON Schema accepts 3.0 as an integer.
        "findings": [
            {**finding, **package.resolve_citation(int(finding["line"]))} for finding in answer["findings"]
        ],
        "summary": answer.get("summary", ""),
    }
    if not artifact["findings"] and not artifact["summary"]:
        return b""
    return json.dumps(artifact, indent=1).encode() + b"\n"
