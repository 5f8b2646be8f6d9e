"""Import of result tables: file formats, cell notations, scales, statuses and optional columns."""

import csv
import gzip
import io
import json
from datetime import datetime

import openpyxl
import pytest

from tests.support.imports import (
    CheckedImport,
    collect_import_problem_codes,
    collect_import_problems,
    write_file,
)
from wmtpub import limits
from wmtpub.model import record_types

CANONICAL_CSV = """candidate,task,score,cost,tokens,started
alpha,café,87.5,0.125,12500,2026-05-13T10:00:00Z
alpha,t2,40,1.5,900,2026-05-13T14:30:00Z
beta,café,100,2,1000,2026-05-02T09:05:00Z
beta,t2,0,0.25,30,2026-05-02T00:00:00Z
"""
CANONICAL_HEADER, *CANONICAL_ROWS = csv.reader(io.StringIO(CANONICAL_CSV))
CANONICAL_OBJECTS = [dict(zip(CANONICAL_HEADER, row, strict=True)) for row in CANONICAL_ROWS]


def build_csv_with_dates(*dates):
    """Return the canonical table with `dates` in its `started` column."""
    rows = [row | {"started": date} for row, date in zip(CANONICAL_OBJECTS, dates, strict=True)]
    return "".join(",".join(cells) + "\n" for cells in [CANONICAL_HEADER, *map(dict.values, rows)])


def build_workbook():
    """Return the canonical table as XLSX, with a sheet of notes, a title and a merged cell."""
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes about the run"])
    sheet = workbook.create_sheet("Results")
    for row in (["May results"], [], CANONICAL_HEADER):
        sheet.append(row)
    for row in CANONICAL_OBJECTS:
        numbers = [float(row[column]) for column in ("score", "cost", "tokens")]
        naive_start_time = datetime.fromisoformat(row["started"].removesuffix("Z"))
        sheet.append([row["candidate"], row["task"], *numbers, naive_start_time])
    sheet.merge_cells("A4:A5")
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()


VARIANTS_BY_FILE_NAME = {
    "semicolons.csv": CANONICAL_CSV.replace(",", ";").replace(".", ",").replace("12500", "12.500"),
    "tabs.tsv": CANONICAL_CSV.replace(",", "\t"),
    "byte-order-mark.csv": CANONICAL_CSV.encode("utf-8-sig"),
    "windows.csv": CANONICAL_CSV.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": CANONICAL_CSV.replace(",", "\t").encode("utf-16"),
    "case.csv": CANONICAL_CSV.replace("candidate,task,score", "Candidate,TASK,Score").replace(
        "alpha,t2", "Alpha,t2"
    ),
    "spaces.csv": CANONICAL_CSV.replace(",", " , "),
    "empty-rows.csv": CANONICAL_CSV.replace("\n", "\n,,,,,\n\n"),
    "title.csv": "sep=,\nResults, May\n\n" + CANONICAL_CSV,
    "units.csv": CANONICAL_CSV.replace("87.5,0.125,12500", '87.5%,$0.125,"12,500"'),
    "concatenated.csv": CANONICAL_CSV.replace("beta,café", ",".join(CANONICAL_HEADER) + "\nbeta,café"),
    "reordered.csv": "\n".join(
        ",".join(reversed(row)) for row in [CANONICAL_HEADER, *reversed(CANONICAL_ROWS)]
    ),
    "us-dates.csv": build_csv_with_dates("5/13/2026 10:00", "5/13/2026 2:30 PM", "5/2/2026 9:05", "5/2/2026"),
    "german-dates.csv": build_csv_with_dates(
        "13.05.2026 10:00", "13.05.2026 14:30", "02.05.2026 09:05", "02.05.2026"
    ),
    "zipped.csv.gz": gzip.compress(CANONICAL_CSV.encode()),
    "lines.jsonl": "\n".join(map(json.dumps, CANONICAL_OBJECTS)),
    "array.json": json.dumps(CANONICAL_OBJECTS),
    "book.xlsx": build_workbook(),
}


@pytest.fixture
def write_table(tmp_path):
    """Return a function that writes `text` and a final newline to `file_name`, and returns the path."""

    def write_text(text, file_name="results.csv"):
        return write_file(tmp_path / file_name, text + "\n")

    return write_text


@pytest.mark.parametrize("name", VARIANTS_BY_FILE_NAME)
def test_saved_variant_imports_like_the_canonical_table(tmp_path, name):
    canonical_import = CheckedImport(write_file(tmp_path / "canonical.csv", CANONICAL_CSV))
    assert canonical_import.get_scores() == [87.5, 40, 100, 0]
    assert (
        CheckedImport(write_file(tmp_path / name, VARIANTS_BY_FILE_NAME[name])).content
        == canonical_import.content
    )


@pytest.mark.parametrize(
    ("text", "code", "line", "cause"),
    [
        ("candidate,task,score\na,t,50\na,u,50\na,t,60", "import.duplicate", 4, "results.csv:2"),
        ("candidate,task,passes,trials\na,t,1,2\na,t,1,2", "import.duplicate", 3, "results.csv:2"),
        ("candidate,task,score\na,t,50\na,u,101", "import.range", 3, "expected 0 to 100, got 101"),
        ("candidate,task,score\na,t,-1", "import.range", 2, "out of range"),
        ("candidate,task,automated,review\na,t,60,41", "import.range", 2, "0 to 40"),
        ("candidate,task,score\na,t,high", "table.cell", 2, "expected a number, got 'high'"),
        ("candidate,task,score\na,,50", "table.cell", 2, "expected a task name"),
        (
            "candidate,task,score,cost\na,t,50,-2",
            "table.cell",
            2,
            "expected a non-negative number, got '-2'",
        ),
        ("candidate;task;score;cost\na;t;50;1,234", "table.cell", 2, "expected an unambiguous number"),
        ("candidate,task,score,started\na,t,50,1/2/2026", "table.cell", 2, "order of day and month"),
        ("candidate,task,score,cost\na,t,50,1\na,u,5", "table.ragged", 3, "may be truncated"),
        ("candidate,task,score\na,t,50,5", "table.ragged", 2, "4 cells"),
        ('candidate,task,score,note\na,t,50,"x\na,u,60,y', "import.damaged", 2, "quotation mark"),
        ("candidate,task,passes,trials\na,t,3,2", "import.malformed", 2, "3 passes in 2 trials"),
        ("candidate,task,score,status\na,t,,scored", "import.malformed", 2, "blank outcome"),
        (
            "candidate,task,score,status\na,t,70,failed",
            "import.malformed",
            2,
            "expected no grade in a row whose status is failed, got 70",
        ),
        ("candidate,task,result\na,t,50", "table.columns", 1, "missing outcome column"),
        ("candidate,task,score,passed\na,t,50,1", "table.columns", 1, "ambiguous outcome"),
        ("candidate,task,score,Score\na,t,50,60", "table.columns", 1, "duplicate column name"),
        ("model,task,score\na,t,50", "table.columns", 1, "candidate"),
        ("candidate,task,score\na,t,7\na,u,9.5", "table.scale", 1, "--scale"),
        ("candidate,task,score,revision\na,t,50,v1\nb,t,50,v2", "import.two-revisions", 3, "results.csv:2"),
        ("candidate,task,score,family\na,t,50,x\nb,t,50,y", "import.conflict", 3, "family"),
    ],
)
def test_invalid_table_is_reported_with_code_line_and_cause(write_table, text, code, line, cause):
    [problem] = collect_import_problems(write_table(text))
    assert (problem.code, problem.line) == (code, line)
    assert cause in problem.cause


def test_every_invalid_cell_of_every_file_is_reported(write_table):
    first_path = write_table("candidate,task,score\na,t,x\na,u,500")
    second_path = write_table("candidate,task,passed\nb,t,maybe", "b.csv")
    assert len(collect_import_problems(first_path, second_path)) == 3


@pytest.mark.parametrize("name", ["zipped.csv.gz", "lines.jsonl", "array.json", "book.xlsx"])
def test_truncated_file_is_rejected_even_in_a_directory(tmp_path, name):
    write_file(tmp_path / "complete.csv", CANONICAL_CSV.replace("alpha", "a").replace("beta", "b"))
    removed_length = 30
    write_file(tmp_path / name, VARIANTS_BY_FILE_NAME[name][:-removed_length])
    assert collect_import_problem_codes(tmp_path) == ["import.damaged"]


@pytest.mark.parametrize(
    ("scores", "scale", "expected_scores"),
    [((1, 0), None, [100, 0]), ((1, 0), 5.0, [20, 0]), ((0.1, 0.7), 1, [10, 70])],
)
def test_scores_are_converted_from_their_scale(write_table, scores, scale, expected_scores):
    path = write_table("candidate,task,score\na,t,{}\na,u,{}".format(*scores))
    assert CheckedImport(path, scale=scale).get_scores() == expected_scores


def test_scale_of_zero_is_rejected(write_table):
    path = write_table("candidate,task,score\na,t,1")
    assert collect_import_problem_codes(path, scale=0) == ["import.option"]


def test_statuses_and_task_list_determine_the_denominator(write_table, tmp_path):
    path = write_table(
        "candidate,task,passed,status\na,t,yes,\na,u,,failed\na,v,no,invalid\nb,t,,\nb,u,no,scored"
    )
    checked_import = CheckedImport(path)
    assert checked_import.get_scores() == [100, "failed", "invalid", "missing", 0, "missing"]
    longer_list_path = write_file(tmp_path / "longer-ids", "task\r\nt\r\nu\r\nv\r\nw\r\nw")
    assert CheckedImport(path, tasks=longer_list_path).count_passes("a") == (1, 4)
    shorter_list_path = write_file(tmp_path / "shorter-ids", "t\nu")
    problem = collect_import_problems(path, tasks=shorter_list_path)[0]
    assert (problem.code, problem.line) == ("import.not-assigned", 4)


def test_absent_repetitions_are_missing_only_if_the_plan_declares_them(write_table):
    path = write_table("candidate,task,repetition,score\na,t,1,20\na,t,3,30\nb,t,1,40")
    assert CheckedImport(path).get_scores() == [20, 30, 40]
    planned_import = CheckedImport(path, plan={"repetitions": 3})
    assert planned_import.get_scores() == [20, "missing", 30, 40, "missing", "missing"]
    assert collect_import_problems(path, plan={"repetitions": 1})[0].code == "import.not-assigned"


def test_zero_based_repetitions_are_ranked_across_files(write_table):
    paths = [
        write_table(f"candidate,task,repetition,score\na,t,{index},{20 + index}", f"{index}.csv")
        for index in range(3)
    ]
    assert CheckedImport(*paths).get_scores() == [20, 21, 22]


def test_row_after_an_invalid_row_is_its_retry(write_table):
    checked_import = CheckedImport(write_table("candidate,task,score,status\na,t,,invalid\na,t,80,"))
    assert checked_import.get_scores() == [80]
    assert len(checked_import.tournament.get_records(record_types.ATTEMPT)) == 2


def test_names_that_differ_in_case_stay_distinct_if_they_share_a_row(write_table):
    assert CheckedImport(write_table("candidate,task,score\na,t,20\na,T,30")).get_scores() == [30, 20]


def test_reference_profile_applies_the_caps(write_table):
    path = write_table(
        "candidate,task,automated,review,build,mandatory,defect\n"
        "a,t,53,33,pass,pass,none\na,u,53,33,pass,fail,none\n"
        "a,v,53,33,pass,pass,critical\na,w,53,33,fail,pass,low"
    )
    assert CheckedImport(path, profile="reference").get_scores() == [86, 49, 25, 39]
    assert CheckedImport(path).get_scores() == [86] * 4
    path_without_caps = write_table("candidate,task,score\na,t,50")
    problem = collect_import_problems(path_without_caps, profile="reference")[0]
    assert (problem.code, problem.line) == ("import.profile", 2)


def test_stages_and_roles_become_banks(write_table):
    rows = [
        f"{candidate},s{index},{score},coder,screening"
        for candidate, score in zip("abc", (90, 80, 20), strict=True)
        for index in range(4)
    ]
    checked_import = CheckedImport(
        write_table(
            "\n".join(["candidate,task,score,role,stage", *rows, "a,f,50,coder,final", "b,f,60,coder,Final"])
        )
    )
    banks = [(bank.stage, bank.role, bank.candidates) for bank in checked_import.tournament.plan.banks]
    assert banks == [("screening", "coder", ["a", "b", "c"]), ("final", "coder", ["a", "b"])]


def test_only_columns_that_the_plan_specifies_are_stored(write_table):
    path = write_table("Model,Item,ok,Repo,rounds,lint,effort,prompt\na,t,1,x/y,3,pass,high,PRIVATE")
    plan = {"columns": {"candidate": "model", "task": "Item", "passed": "ok"}, "measures": ["round*"]}
    checked_import = CheckedImport(
        path, plan=plan | {"checks": ["lint"], "attributes": {"candidate": ["effort"]}}, family="repo"
    )
    [row] = checked_import.get_rows()
    assert row.family == "x/y"
    assert row.evaluation.fields["measures"] == {"rounds": 3}
    assert row.evaluation.fields["checks"] == {"lint": True}
    assert checked_import.tournament.candidates["a"].fields["configuration"] == {"effort": "high"}
    assert b"PRIVATE" not in b"".join(checked_import.import_result.ledger.lines)
    assert "prompt" in checked_import.notes
    assert collect_import_problems(path, plan=plan, family="repository")[0].code == "import.family"


def test_repository_urls_and_paths_stay_distinct_after_redaction(write_table):
    repositories = ["https://me:PRIVATE@host/a/x?key=PRIVATE", "https://host/b/x", "/home/PRIVATE/a/x"]
    rows = [f"a,t{number},1,{repository}" for number, repository in enumerate(repositories)]
    checked_import = CheckedImport(
        write_table("\n".join(["candidate,task,passed,repository", *rows])), family="repository"
    )
    assert [row.family for row in checked_import.get_rows()] == [
        "https://host/a/x",
        "https://host/b/x",
        "~/a/x",
    ]


def test_columns_that_a_declared_report_reads_are_stored(write_table):
    path = write_table(
        "candidate,task,passed,reasoning,difficulty,base_tests,accepted\na,t,1,none,hard,2,yes"
    )
    checked_import = CheckedImport(path, plan={"reports": {"governance": {}, "acceptance": {}}})
    assert checked_import.tournament.candidates["a"].fields["configuration"] == {"reasoning": "none"}
    assert checked_import.tournament.tasks["t"].fields["attributes"] == {"difficulty": "hard"}
    evaluation = checked_import.get_rows()[0].evaluation
    assert evaluation.fields["measures"] == {"base_tests": 2}
    assert evaluation.fields["checks"] == {"accepted": True}
    assert "measures" not in CheckedImport(path).get_rows()[0].evaluation.fields


def test_token_total_is_not_added_to_its_classes(write_table):
    checked_import = CheckedImport(
        write_table(
            "candidate,task,passed,input_tokens,output_tokens,tokens\na,t,1,5,2,7\na,u,1,5,,9\na,v,1,,,"
        )
    )
    assert [row.usage for row in checked_import.get_rows()] == [
        {"input": 5, "output": 2},
        {"input": 5, "unclassified": 4},
        None,
    ]


def test_input_over_a_limit_is_rejected_before_it_is_expanded(write_table, tmp_path, monkeypatch):
    table = write_table("candidate,task,passes,trials\na,t,1,1000000000000")
    assert collect_import_problem_codes(table) == ["file.too-large"]
    monkeypatch.setattr(limits, "MAX_SOURCE_BYTES", 10_000)
    compressed_path = write_file(tmp_path / "large.csv.gz", gzip.compress(b"0" * 100_000))
    assert collect_import_problem_codes(compressed_path) == ["file.too-large"]


def test_invalid_cells_invalid_rows_and_duplicates_are_reported_together(tmp_path):
    rows = ["a,t,,101", "a,u,error,", "a,v,failed,50", "b,t,,20", "b,t,,30"]
    table = write_file(tmp_path / "results.csv", "\n".join(["candidate,task,status,score", *rows]))
    assert sorted(line for _, line, _ in collect_import_problems(table)) == [2, 3, 4, 6]


@pytest.mark.parametrize("scores", [(0.9, 0.8), (1, 0)])
def test_candidates_on_different_scales_are_rejected(tmp_path, scores):
    text = "candidate,task,score\na,t,{}\na,u,{}\nb,t,50\nb,u,1\nc,t,0\nc,u,0".format(*scores)
    table = write_file(tmp_path / "results.csv", text)
    assert collect_import_problems(table) == [
        (
            "table.mixed-scales",
            1,
            "scale mismatch: the scores of a are at most 1, but the table's highest score is 50",
        )
    ]
    assert list(map(float, CheckedImport(table, scale=100).get_scores("a"))) == list(scores)


def test_cap_columns_that_the_profile_ignores_get_a_note(tmp_path):
    table = write_file(tmp_path / "results.csv", "candidate,task,score,mandatory,defect\na,t,90,fail,none")
    assert "cap a score: mandatory, defect" in CheckedImport(table).notes
    assert "cap a score" not in CheckedImport(table, profile="reference").notes


def test_files_on_different_scales_are_rejected(tmp_path):
    unit_table = write_file(tmp_path / "low.csv", "candidate,task,score\na,t,1\nb,t,0")
    percent_table = write_file(tmp_path / "high.csv", "candidate,task,score\na,u,40\nb,u,90")
    assert collect_import_problem_codes(unit_table, percent_table) == ["table.mixed-scales"]
    assert CheckedImport(unit_table, percent_table, scale=100).get_scores("a") == [1, 40]
    zero_table = write_file(tmp_path / "low.csv", "candidate,task,score\na,t,0\nb,t,0")
    assert CheckedImport(zero_table, percent_table).get_scores("a") == [0, 40]


@pytest.mark.parametrize(("column", "field"), [("family", "family"), ("role", "role"), ("repo", "family")])
def test_group_names_are_merged_across_case_and_spacing(tmp_path, column, field):
    names = ["Log in", "log  in", "log in", "log in", "1.1", "1.10"]
    rows = [f"a,t{number},{name},1" for number, name in enumerate(names)]
    table = write_file(tmp_path / "results.csv", "\n".join([f"candidate,task,{column},passed", *rows]))
    tasks = CheckedImport(table, family=column if column == "repo" else None).tournament.get_records(
        record_types.TASK
    )
    assert [task.fields[field] for task in tasks] == ["log in"] * 4 + ["1.1", "1.10"]


def test_table_in_a_directory_with_one_misspelled_column_is_rejected(tmp_path):
    write_file(tmp_path / "a.csv", "candidate,task,passed\na,t,1")
    write_file(tmp_path / "about.csv", "task,difficulty\nt,hard")
    assert CheckedImport(tmp_path).candidates == ["a"]
    write_file(tmp_path / "b.csv", "canddate,task,passed\nb,t,1")
    assert collect_import_problem_codes(tmp_path) == ["table.columns"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"family": "score"}, "expected a column of names, got the numeric column score"),
        ({"family": "status"}, "expected scored, failed, invalid or missing, got done"),
        ({"plan": {"columns": {"task": "candidate"}}}, "maps the required column `candidate`"),
    ],
)
def test_column_with_two_incompatible_purposes_is_rejected(write_table, options, cause):
    [problem] = collect_import_problems(write_table("candidate,task,score,status\na,t,50,done"), **options)
    assert problem.code == "import.malformed"
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("options", "expected_code"),
    [
        ({"family": "stage"}, "import.malformed"),
        ({"plan": {"attributes": {"task": ["stage"]}}}, "table.cell"),
    ],
    ids=["family", "attribute"],
)
def test_invalid_stage_is_reported_if_the_column_is_task_metadata(write_table, options, expected_code):
    path = write_table("candidate,task,passed,stage\na,t,1,final\na,u,0,pilot-1")
    [problem] = collect_import_problems(path, **options)
    assert (problem.code, problem.line) == (expected_code, 3)
    assert problem.cause.endswith("got 'pilot-1'")


@pytest.mark.parametrize("column", ["arm", "defect", "build", "mandatory", "status", "started"])
def test_invalid_value_in_the_family_column_is_reported_at_its_line(write_table, column):
    stage = "workflow" if column == "arm" else "final"
    path = write_table(f"candidate,task,passed,stage,{column}\na,t,1,{stage},XYZ")
    [problem] = collect_import_problems(path, family=column)
    assert (problem.code, problem.line) == ("import.malformed", 2)
    assert "XYZ" in problem.cause


def test_invalid_check_in_the_family_column_is_reported_at_its_line(write_table):
    path = write_table("candidate,task,passed,lint\na,t,1,yes\na,u,1,XYZ")
    [problem] = collect_import_problems(path, family="lint", plan={"checks": ["lint"]})
    assert (problem.code, problem.line) == ("import.malformed", 3)


@pytest.mark.parametrize(
    "table",
    [
        "candidate,task,passed,build\na,t,1,pass\na,u,,XYZ",
        "candidate,task,passes,trials,build\na,t,1,1,pass\na,u,0,0,XYZ",
    ],
)
def test_family_column_is_not_parsed_in_an_unscored_row(write_table, table):
    rows = CheckedImport(write_table(table), family="build").get_rows()
    assert {row.family for row in rows} == {"pass", "XYZ"}


def test_stage_is_case_insensitive_if_the_column_is_the_family(write_table):
    [row] = CheckedImport(write_table("candidate,task,passed,stage\na,t,1,Final"), family="stage").get_rows()
    assert (row.slot.stage, row.family) == ("final", "Final")


def test_attribute_column_may_have_the_name_of_a_parameter(write_table):
    plan = {"attributes": {"task": ["file", "line"], "candidate": ["self"]}}
    checked_import = CheckedImport(
        write_table("candidate,task,passed,file,line,self\na,t,1,x.py,3,y"), plan=plan
    )
    assert checked_import.tournament.tasks["t"].fields["attributes"] == {"file": "x.py", "line": 3}
    assert checked_import.tournament.candidates["a"].fields["configuration"] == {"self": "y"}
