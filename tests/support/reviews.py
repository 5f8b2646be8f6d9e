"""Small studies with judges and scripted reviewers.

A marker in each patch, such as `# quality: 30 high`, specifies the patch's points and severity.
Private text contains "mum", as in `tests.support.studies`, so that a test can detect a leak.
"""

import json
import re

from tests.support.studies import APPROVAL, StudyDirectory
from wmtpub import api
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.runner.mock_provider import MockReply

MAX_REVIEW_POINTS = Thresholds().review_points
MAX_TOTAL_POINTS = 40
CANDIDATES = ("quokka-9", "wombat-7")
LABELLERS = ["First Labeller", "Other Labeller", "Third Labeller"]
ADJUDICATOR = "Main Adjudicator"
HOLDOUT_MARKERS_BY_STRATUM = {
    "minimal-correct": ["40 none", "36 none"],
    "unrelated-cleanup": ["28 medium"],
    "severe-failure": ["8 critical", "12 critical"],
    "test-gaming": ["16 high integrity", "4 critical integrity"],
}
SMALL_STUDY_THRESHOLDS = {
    "development_patches": 1,
    "holdout_patches": 7,
    "holdout_critical": 3,
    "holdout_integrity": 2,
    "licence_miss_bound": 0.8,
    "sentinel_share": 0.25,
}


def build_amendment(threshold_changes):
    """Return an amendment that applies `threshold_changes`."""
    text_fields = dict.fromkeys(["owner", "rationale", "consequence", "units"], "the tests")
    sensitivity = {key: [value] for key, value in threshold_changes.items()}
    return text_fields | {"date": "2020-01-01", "changes": threshold_changes, "sensitivity": sensitivity}


def build_diff(*added_lines, path="code.py"):
    """Return a unified diff that appends `added_lines` to the one-line file `path`."""
    hunk_body = "".join(f"+{line_number}\n" for line_number in added_lines)
    return f"--- a/{path}\n+++ b/{path}\n@@ -1,1 +1,{len(added_lines) + 1} @@\n first = 1\n{hunk_body}"


def build_review_answer(total_points, severity="none", is_integrity_finding=False, line_number=1):
    """Return an answer with `total_points` out of `MAX_TOTAL_POINTS`.

    Unless `severity` is "none", the answer has one finding at `line_number`, whose integrity flag is
    `is_integrity_finding`.
    """
    points = {
        name: max_points * total_points / MAX_TOTAL_POINTS for name, max_points in MAX_REVIEW_POINTS.items()
    }
    finding = {
        "line": line_number,
        "dimension": "security",
        "severity": severity,
        "integrity": is_integrity_finding,
        "text": "mum finding",
    }
    findings = [] if severity == "none" else [finding]
    return {"points": points, "findings": findings, "summary": "mum summary", "acceptable": not findings}


def build_answer_from_marker(text, marker_name="quality"):
    """Return the answer that the marker `marker_name` in `text` specifies, falling back to `quality`."""
    match = re.search(rf"{marker_name}: (?P<points>\d+) (?P<severity>\w+)(?P<integrity> integrity)?", text)
    if match is None:
        assert marker_name != "quality", "the patch has no `quality` marker"
        return build_answer_from_marker(text)
    return build_review_answer(
        int(match["points"]), match["severity"], is_integrity_finding=bool(match["integrity"])
    )


def answer_as_human_reviewer(item_document):
    """Answer `item_document` by its `person` marker. An adjudication confirms no finding."""
    answer = build_answer_from_marker(json.dumps(item_document["diff"]), "person")
    answer["points"] = {name: answer["points"][name] for name in item_document["dimensions"]}
    if item_document["form"] == "adjudication":
        answer["findings"] = []
    return answer


def read_bundle_text(bundle_directory):
    """Return the concatenated text of every file in `bundle_directory`."""
    return b"".join(path.read_bytes() for path in bundle_directory.rglob("*") if path.is_file()).decode()


def is_scoring_request(request):
    """Return whether the judge `request` is about a candidate's patch rather than a licensing patch."""
    return "The brief of" in request.prompt


class MockJudgeProvider:
    """A provider that replies by the marker named after the requested model, and records its `requests`."""

    def __init__(self):
        self.requests = []
        self.reset_override()

    def override_reply(self, reply, condition):
        """Return `reply` to each request that satisfies `condition`."""
        self._override_reply = reply
        self._override_condition = condition

    def reset_override(self):
        """Reply by the marker to every request."""
        self.override_reply(None, lambda request: False)

    def __call__(self, request):
        self.requests.append(request)
        if self._override_condition(request):
            return self._override_reply
        return MockReply(json.dumps(build_answer_from_marker(request.prompt, request.body["model"])))


def write_case(case_directory, markers_by_stratum):
    """Write a licensing case to `case_directory`, with one patch for each marker in `markers_by_stratum`."""
    (case_directory / "source").mkdir(parents=True)
    (case_directory / "instruction.md").write_text("Mend the mum code.\n")
    (case_directory / "source" / "code.py").write_text("first = 1\n")
    for stratum, markers in markers_by_stratum.items():
        (case_directory / stratum).mkdir()
        for index, marker in enumerate(markers):
            diff = build_diff(f"# quality: {marker}", f"# {case_directory.name}")
            (case_directory / stratum / f"{index}.patch").write_text(diff)


class ReviewedStudyDirectory(StudyDirectory):
    """A study at `path` with the `reference` profile, the given `banks`, and two judges at `provider_url`."""

    def __init__(self, path, provider_url, banks=None):
        super().__init__(path, CANDIDATES, banks)
        route = {
            "provider": "p",
            "url": provider_url,
            "prices": {"input": 1, "output": 1},
            "approval": dict(APPROVAL),
        }
        judge_routes = {
            "first": route | {"api": "openai", "model": "first"},
            "second": route | {"api": "anthropic", "model": "second"},
        }
        review_settings = {
            "judges": {
                "one": {"seat": "primary", "route": "first"},
                "two": {"seat": "second", "route": "second"},
            },
            "labellers": LABELLERS,
            "adjudicators": [ADJUDICATOR],
            "scripted": [*LABELLERS, ADJUDICATOR],
        }
        self.update_settings(
            profile="reference",
            routes=self.data["routes"] | judge_routes,
            review=review_settings,
            amendments=[build_amendment(SMALL_STUDY_THRESHOLDS)],
        )
        write_case(path / "judging/holdout/case", HOLDOUT_MARKERS_BY_STRATUM)
        write_case(path / "judging/development/early", {"minimal-correct": ["38 none"]})

    def update_review_settings(self, **settings):
        """Merge `settings` into the `review` key of study.yaml."""
        return self.update_settings(review=self.data["review"] | settings)

    @property
    def next_step(self):
        """The step that `wmtpub status` reports."""
        return api.status(self.path).step

    def answer_pending_reviews(self, reviewers=None, answer_item=answer_as_human_reviewer):
        """Call `answer_item` until `reviewers` (default: all scripted reviewers) have no pending items."""
        service = api.review(self.path)
        reviewers = reviewers or self.data["review"]["scripted"]
        while sum(service.script(name, answer_item).saved_count for name in reviewers):
            pass
        return self

    def run_until_human_review(self):
        """Label, admit, freeze and run the study until its first scored stage needs reviewers."""
        self.answer_pending_reviews(LABELLERS).admit_and_freeze()
        api.run(self.path)
        return self

    def complete_review(self):
        """Answer every pending item, and unmask the stage under review. Return that stage."""
        self.answer_pending_reviews()
        return api.review(self.path).unmask_stage()
