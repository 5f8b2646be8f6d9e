"""The `review` key of a study: its rubric, judges and human reviewers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, TypedDict

from wmtpub.bundle.schemas import REVIEW_SCHEMA
from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.model.user_files import ReviewDict, ReviewJudgeDict, ReviewRubricDict
from wmtpub.study.config import Study
from wmtpub.study.journal import STATE_DIRECTORY
from wmtpub.util.digests import compute_sha256, encode_canonical_json
from wmtpub.util.resources import TEMPLATE_DIRECTORY
from wmtpub.util.text import format_truncated_list
from wmtpub.util.yaml_loader import decode_text, read_yaml

INVALID_REVIEWERS = ProblemCode(
    "review.unstaffed", "docs/review.md describes the `review` key of study.yaml.", "8.4"
)
SCRIPTED_ANSWER_NOT_ALLOWED = ProblemCode(
    "review.scripted", "Use human reviewers, or set `synthetic: true` in study.yaml.", "7.2"
)
PROMPT_FILE_MISSING = ProblemCode(
    "review.prompt", "Correct the path, which is relative to the study's directory.", "8.4"
)

# A judge's role in the protocol (§8.4), which the `seat` key of study.yaml sets.
type JudgeSeat = Literal["primary", "second"]

JUDGE_SEATS: tuple[JudgeSeat, ...] = ("primary", "second")
MAX_JUDGE_REQUESTS = 2  # an unusable answer is retried once, both on the holdout and on a scored patch

# The fraction of a dimension's points that each anchor of the rubric earns.
_ANCHOR_FRACTIONS = {"full": 1, "most": 2 / 3, "some": 1 / 3, "none": 0}


class RubricAnchor(TypedDict):
    """The description of a patch that earns `points` in one dimension."""

    points: float
    text: str


class RubricDimension(TypedDict):
    """One scored dimension. `most` is its maximum points, and `asks` is its question."""

    name: str
    most: float
    asks: str
    anchors: list[RubricAnchor]


class Rubric(TypedDict):
    """The rubric that judges and reviewers see. Its digest is frozen, so its keys cannot be renamed."""

    dimensions: list[RubricDimension]
    classes: dict[str, str]


@dataclass(frozen=True)
class JudgeDefinition:
    """A model judge, with its rendered `prompt` and the `options` of its requests."""

    id: str
    seat: JudgeSeat
    route: str
    prompt: str
    options: dict[str, object]

    @property
    def canonical_prompt(self) -> bytes:
        """The bytes whose digest is the judge record's `prompt`."""
        return encode_canonical_json(
            {"prompt": self.prompt, "options": self.options, "tries": MAX_JUDGE_REQUESTS}
        )


@cache
def _load_default_rubric() -> ReviewRubricDict:
    return read_yaml(TEMPLATE_DIRECTORY / "review" / "rubric.yaml", REVIEW_SCHEMA).data["rubric"]


def _merge_rubric_texts(overrides: ReviewRubricDict) -> dict[str, dict[str, str]]:
    default_rubric = _load_default_rubric()
    rubric_texts = {}
    for key in ("correctness", "security", "maintainability", "scope", "tests", "classes"):
        rubric_texts[str(key)] = (
            default_rubric[key] | overrides[key] if key in overrides else default_rubric[key]
        )
    return rubric_texts


def _build_dimension(name: str, max_points: float, rubric_texts: dict[str, str]) -> RubricDimension:
    if max_points.is_integer():
        max_points = int(max_points)  # the prompt must show "10", not "10.0"
    anchors: list[RubricAnchor] = [
        {"points": max_points if fraction == 1 else round(fraction * max_points), "text": rubric_texts[key]}
        for key, fraction in _ANCHOR_FRACTIONS.items()
    ]
    return {"name": name, "most": max_points, "asks": rubric_texts["asks"], "anchors": anchors}


class ReviewSettings:
    """The review settings of `study`, with defaults filled in."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.data: ReviewDict = study.config.get("review", {})
        self.state_directory = study.directory / STATE_DIRECTORY / "review"
        self.labellers = self.data.get("labellers", [])
        self.adjudicators = self.data.get("adjudicators", [])
        self.maintainers = self.data.get("maintainers", [])
        self.scripted_reviewers = self.data.get("scripted", [])
        self.public_items = self.data.get("public", [])
        # `dict.fromkeys` removes duplicates and preserves the order.
        self.reviewers = list(dict.fromkeys([*self.labellers, *self.adjudicators, *self.maintainers]))
        self.is_judge_review_enabled = study.is_live and study.plan.profile == "reference"

    def get_location(self, *key_path: str) -> Location:
        """Return the location in study.yaml of `key_path`, which is relative to `review`."""
        return self.study.document.get_location("review", *key_path)

    @cached_property
    def rubric(self) -> Rubric:
        """The default rubric, with the study's wording and the plan's points."""
        rubric_texts = _merge_rubric_texts(self.data.get("rubric", {}))
        dimensions = [
            _build_dimension(name, float(max_points), rubric_texts[name])
            for name, max_points in self.study.plan.thresholds.review_points.items()
        ]
        return {"dimensions": dimensions, "classes": rubric_texts["classes"]}

    @property
    def rubric_digest(self) -> str:
        """The SHA-256 of the rubric's canonical JSON."""
        return compute_sha256(encode_canonical_json(self.rubric))

    @cached_property
    def judges(self) -> dict[str, JudgeDefinition]:
        """The judges by name. Empty if the study's profile uses no judges."""
        if not self.is_judge_review_enabled:
            return {}
        import jinja2

        template_text = (TEMPLATE_DIRECTORY / "review" / "judge.j2").read_text("utf-8")
        template = jinja2.Template(template_text, trim_blocks=True)
        judges = {}
        for name, judge in self.data.get("judges", {}).items():
            prompt = template.render(rubric=self.rubric, guidance=self._read_guidance(name, judge))
            judges[name] = JudgeDefinition(
                name, judge["seat"], judge["route"], prompt, judge.get("options", {})
            )
        return judges

    def check_reviewer_conflicts(self) -> Iterator[Problem]:
        """Yield a problem for each conflict among the names of reviewers and judges."""
        dual_role_names = [name for name in self.adjudicators if name in self.labellers]
        if dual_role_names:
            cause = f"{format_truncated_list(dual_role_names)} may not both label and adjudicate"
            yield self._create_problem(cause, "adjudicators")
        ambiguous_names = [name for name in self.reviewers if name in self.data.get("judges", ())]
        if ambiguous_names:
            cause = (
                f"{format_truncated_list(ambiguous_names)} is the name of both a judge and a human reviewer"
            )
            yield self._create_problem(cause, "judges")
        unknown_names = [name for name in self.scripted_reviewers if name not in self.reviewers]
        if unknown_names:
            names_text = format_truncated_list(unknown_names)
            cause = f"{names_text} is not among the labellers, adjudicators or maintainers"
            yield self._create_problem(cause, "scripted")
        if self.scripted_reviewers and not self.study.plan.synthetic:
            cause = (
                f"a script answers for {format_truncated_list(self.scripted_reviewers)}, "
                "and the study is not synthetic"
            )
            yield SCRIPTED_ANSWER_NOT_ALLOWED.create_problem(self.get_location("scripted"), cause)

    def check_required_reviewers(self) -> Iterator[Problem]:
        """Yield the reviewer conflicts, and a problem for each role that the confirmatory freeze lacks."""
        yield from self.check_reviewer_conflicts()
        if self.is_judge_review_enabled:
            filled_seats = {judge.seat for judge in self.judges.values()}
            missing_roles = [f"a {seat} judge" for seat in JUDGE_SEATS if seat not in filled_seats]
            missing_roles += [key for key in ("labellers", "adjudicators") if not self.data.get(key)]
            if missing_roles:
                yield self._create_problem(
                    f"the `reference` profile needs {format_truncated_list(missing_roles)}"
                )
        elif self.data.get("judges"):
            yield self._create_problem("`judges` requires a live study with `profile: reference`", "judges")
        yield from self._check_maintainers()

    def _check_maintainers(self) -> Iterator[Problem]:
        acceptance_settings = (
            self.study.config.get("reports", {}).get("acceptance") if self.study.is_live else None
        )
        if acceptance_settings is None:
            if self.maintainers:
                cause = "`maintainers` requires a live study with `reports.acceptance`"
                yield self._create_problem(cause, "maintainers")
            return
        min_count = 2 if acceptance_settings.get("duplicate_share") else 1
        if len(self.maintainers) < min_count:
            cause = (
                "too few maintainers for `reports.acceptance`: "
                f"expected at least {min_count}, got {len(self.maintainers)}"
            )
            yield self._create_problem(cause, "maintainers")

    def _create_problem(self, cause: str, *key_path: str) -> Problem:
        return INVALID_REVIEWERS.create_problem(self.get_location(*key_path), cause)

    def _read_guidance(self, name: str, judge: ReviewJudgeDict) -> str:
        if "prompt" not in judge:
            return ""
        path = self.study.directory / judge["prompt"]
        if not path.is_file():
            location = self.get_location("judges", name, "prompt")
            raise InputError(PROMPT_FILE_MISSING.create_problem(location, f"file not found: {path}"))
        return decode_text(path.read_bytes(), str(path)).replace("\r\n", "\n").strip()
