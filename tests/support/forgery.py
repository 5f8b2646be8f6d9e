"""Small valid studies, and helpers to edit one and seal it again with correct hashes."""

import copy
import json
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

from examples.synthetic.builder import StudyBuilder, build_bank, generate_ids
from examples.synthetic.outcomes import NOT_RECEIVED, TIMEOUT, SyntheticOutcome
from wmtpub import api
from wmtpub.bundle import bag
from wmtpub.bundle.derivation import derive_results
from wmtpub.bundle.ledger import GENESIS_DIGEST, Ledger
from wmtpub.bundle.seal import build_results_document, write_bundle
from wmtpub.core.protocol import freezes
from wmtpub.core.protocol.plan import Plan, RowKey
from wmtpub.core.protocol.record_index import get_assignment
from wmtpub.core.protocol.rows import get_row_key
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.importers import import_sources
from wmtpub.model.record import Record
from wmtpub.presentation.sentences import build_readable_results
from wmtpub.util.digests import compute_sha256
from wmtpub.util.hashing import hash_file

AMENDMENT = {"date": "2026-08-01", "owner": "o", "rationale": "r", "consequence": "c", "units": "points"}

# Rows of the default `MutableStudy`, named by their outcome.
COMPLETED_ROW = RowKey("final", "a", "f1", 1)
FAILED_ROW = RowKey("final", "b", "f1", 2)
RECOVERED_ROW = RowKey("final", "a", "f2", 1)
DISPUTED_ROW = RowKey("final", "a", "f3", 1)
REGRADED_ROW = RowKey("final", "b", "f4", 1)
REPLACED_ROW = RowKey("screening", "c", "s4", 1)
REPAIRED_ROW = RowKey("workflow", "a", "w1", 1, "A")

TIME_AFTER_STUDY = "2026-12-01T00:00:00.000000Z"

# Indexes in the `banks` of the default `MutableStudy`.
QUALIFICATION_BANK_INDEX = 0
SCREENING_BANK_INDEX = 2
FINAL_BANK_INDEX = 3
WORKFLOW_BANK_INDEX = 4

_SCORES_BY_CANDIDATE = {"a": 90, "b": 86, "c": 78}


def build_amended_settings(**changes):
    """Return study settings with one amendment that applies the threshold `changes`."""
    sensitivity_grid = {name: [1 if value is None else value] for name, value in changes.items()}
    return {"amendments": [{**AMENDMENT, "changes": changes, "sensitivity": sensitivity_grid}]}


def build_comparator_study(get_final_outcome, task_count=4, repetitions=2, settings=None, **options):
    """Build a study with `settings` in which `a` and `b` run `task_count` tasks `repetitions` times.

    `get_final_outcome` maps a final-stage row key to its outcome, and `options` configure `StudyBuilder`.
    With fewer than six tasks the analysis skips calibration, which keeps a test fast.
    """
    banks = [
        build_bank("qualification", "all", ["a", "b"], ["q"]),
        build_bank("final", "all", ["a", "b"], generate_ids("t", task_count), repetitions),
    ]

    def get_outcome(row_key):
        return SyntheticOutcome() if row_key.stage == "qualification" else get_final_outcome(row_key)

    return StudyBuilder(settings or {}, ["a", "b"], banks, get_outcome, **options)


def derive_study_results(builder):
    """Return the analysis results of the study in `builder`, which must be valid."""
    _, results, problems = derive_results(builder.document, builder.ledger.records)
    assert not problems
    return build_readable_results(results)


def _get_full_study_outcome(row_key):
    special_outcomes = {
        FAILED_ROW: TIMEOUT,
        RECOVERED_ROW: replace(NOT_RECEIVED, next_attempt=SyntheticOutcome()),
        DISPUTED_ROW: SyntheticOutcome(
            automated=53,
            primary=(11, 7, 6, 5, 7),
            second=(9, 3, 5, 5, 4),
            adjudicated={"security": 7},
            files={"patch": b"+x\n"},
        ),
        REPAIRED_ROW: SyntheticOutcome.from_score(
            60, next_attempt=SyntheticOutcome(files={"transcript": b"private"})
        ),
    }
    if row_key in special_outcomes:
        return special_outcomes[row_key]
    return SyntheticOutcome.from_score(_SCORES_BY_CANDIDATE[row_key.candidate])


@cache
def _build_full_study():
    candidates = ["a", "b", "c"]
    banks = [
        build_bank("qualification", "all", candidates, ["q1"]),
        build_bank("pilot", "all", ["a", "b"], ["p1", "p2"]),
        build_bank("screening", "all", candidates, ["s1", "s2", "s3", "s4"]),
        build_bank("final", "all", "finalists", ["f1", "f2", "f3", "f4"], repetitions=2),
        build_bank("workflow", "all", ["a"], ["w1", "w2"], arms=["A", "B", "C"], repairs=1),
    ]
    settings = {"scope": "tournament", **build_amended_settings(margin=4)}
    defects = {"f4": "re-evaluation", "s4": "replacement"}
    return StudyBuilder(settings, candidates, banks, _get_full_study_outcome, defects=defects)


class MutableStudy:
    """An editable copy of the study in `builder`, by default one with every stage and record type.

    Set `edit_results` to a function that changes the content of `results.json` before it is written.
    """

    def __init__(self, builder=None):
        builder = builder or _build_full_study()
        self.document = copy.deepcopy(builder.document)
        self.files = dict(builder.files)
        self.edit_results = lambda results: None
        copies_by_record = {}
        for record in builder.ledger.records:
            parents = [copies_by_record[parent] for parent in record.parents]
            copies_by_record[record] = Record(record.type, parents, json.loads(json.dumps(record.fields)))
        self.records = list(copies_by_record.values())

    @classmethod
    def from_import(cls, source_path, **options):
        """Create an editable copy of the import of `source_path` with the import `options`."""
        import_result = import_sources([source_path], None, options)
        document = dict(import_result.plan)
        return cls(SimpleNamespace(document=document, ledger=import_result.ledger, files={}))

    def find_records(self, record_type, row_or_stage=None, /, **fields):
        """Return the records of `record_type` that have `fields`, limited to `row_or_stage` if given."""
        records = [
            record
            for record in self.records
            if record.type == record_type and all(record.fields.get(key) == fields[key] for key in fields)
        ]
        if row_or_stage is None:
            return records
        if isinstance(row_or_stage, str):
            return [record for record in records if get_assignment(record).fields["stage"] == row_or_stage]
        return [record for record in records if get_row_key(get_assignment(record)) == row_or_stage]

    def find_record(self, record_type, row_or_stage=None, /, **fields):
        """Return the first result of `find_records` for `record_type`, `row_or_stage` and `fields`."""
        return self.find_records(record_type, row_or_stage, **fields)[0]

    def find_task_records(self, record_type, task_id):
        """Return the records of `record_type` that descend from an assignment of the task `task_id`."""
        return [
            record
            for record in self.find_records(record_type)
            if get_row_key(get_assignment(record)).task == task_id
        ]

    def find_admissions(self, task_id):
        """Return the admission records of the task `task_id`."""
        return [
            admission
            for admission in self.find_records("admission")
            if admission.get_parent("task").fields["id"] == task_id
        ]

    def find_licensing(self, seat):
        """Return the first licensing record of a judge whose `seat` field equals `seat`."""
        return next(
            licensing
            for licensing in self.find_records("licensing")
            if licensing.get_parent("judge").fields["seat"] == seat
        )

    def find_reevaluation(self, row_key):
        """Return the second of the two evaluations of the row `row_key`."""
        _, reevaluation = self.find_records("evaluation", row_key)
        return reevaluation

    def remove_records(self, *records):
        """Remove `records` and all their descendants."""
        removed_records = set(records)
        for record in self.records:
            if removed_records.intersection(record.parents):
                removed_records.add(record)
        self.records = [record for record in self.records if record not in removed_records]

    def insert_record_copy(self, predecessor, template, /, *parents, **fields):
        """Insert and return a copy of `template` after `predecessor`, overriding `parents` and `fields`."""
        record = Record(template.type, parents or template.parents, copy.deepcopy(template.fields) | fields)
        self.records.insert(self.records.index(predecessor) + 1, record)
        return record

    def duplicate_record(self, record, /, **fields):
        """Insert and return a copy of `record` directly after it, overriding `fields`."""
        return self.insert_record_copy(record, record, **fields)

    def move_record(self, record, predecessor):
        """Move `record` to directly after `predecessor`."""
        self.records.remove(record)
        self.records.insert(self.records.index(predecessor) + 1, record)

    def recompute_freezes(self):
        """Update the freezes' digests, as if the study had been frozen with its edits."""
        tournament = Tournament(Plan(self.document), self.records)
        for freeze in tournament.get_records("freeze"):
            freeze.fields["binds"] = freezes.compute_freeze_digests(tournament, freeze.fields["kind"])

    def build_tournament(self):
        """Recompute the records' line numbers and digests, and return their `Tournament`."""
        return Tournament(Plan(self.document), Ledger.from_rechained_records(self.records).records)

    def seal_bundle(self, output_directory):
        """Write a correctly hashed bundle to `output_directory`, valid or not, and return that path."""
        declared_digests = {record.fields["sha256"] for record in self.find_records("artifact")}
        for digest in self.files.keys() - declared_digests:
            fields = {"sha256": digest, "bytes": len(self.files[digest]), "kind": "patch"}
            self.records.append(Record("artifact", [self.find_record("tournament")], fields))
        withheld_digests = {
            record.fields["sha256"] for record in self.find_records("artifact") if "withheld" in record.fields
        }
        ledger = Ledger.from_rechained_records(self.records)
        results = derive_results(self.document, ledger.records).results or {}
        results_document = build_results_document(results, self.document["analyses"])
        self.edit_results(results_document)
        published_files = {
            digest: content for digest, content in self.files.items() if digest not in withheld_digests
        }
        write_bundle(self.document, ledger, results_document, published_files, output_directory)
        return output_directory


def collect_codes_and_sections(path, **options):
    """Return the (code, protocol section) of each problem from verifying `path` with `options`."""
    return {(problem.code, problem.section) for problem in api.verify(path, **options).problems}


def collect_problem_codes(path, **options):
    """Return the code of each problem from verifying `path` with `options`."""
    return {code for code, _ in collect_codes_and_sections(path, **options)}


def rewrite_manifests(bundle_directory):
    """Regenerate the tag files in `bundle_directory`, so that they match its edited payload."""
    payload = {
        path.relative_to(bundle_directory).as_posix(): hash_file(path)
        for path in (bundle_directory / "data").rglob("*")
        if path.is_file()
    }
    lines = (bundle_directory / "data/ledger.jsonl").read_bytes().splitlines()
    ledger_head = compute_sha256(lines[-1]) if lines else GENESIS_DIGEST
    bag.write_tag_files(bundle_directory, payload, ledger_head, len(lines))
