"""Small valid inputs: result files by format and relative path, an import plan and a site configuration."""

TOKEN_USAGE = {"input_tokens": 9, "output_tokens": 4, "total_tokens": 13}
AGENT_CONFIG = {"name": "coder", "model_name": "lab/m", "kwargs": {"reasoning_effort": "high"}}
TIMESTAMP = "2026-01-02T03:04:05Z"
FILE_NAME_TIMESTAMP = "2026-01-21T03-44-18.458309"


def _build_harbor_trial(task, **fields):
    return {
        "id": task,
        "task_name": task,
        "trial_name": f"{task}__1",
        "trial_uri": "file:///jobs",
        "task_checksum": "1",
        "config": {"agent": AGENT_CONFIG},
        "agent_info": {"name": "coder", "version": "1"},
        "agent_result": {"n_input_tokens": 9, "n_cache_tokens": 2, "n_output_tokens": 4, "cost_usd": 0.5},
        "agent_execution": {"started_at": TIMESTAMP, "finished_at": TIMESTAMP},
        "started_at": TIMESTAMP,
    } | fields


def _build_inspect_sample(sample_id, **fields):
    return {"id": sample_id, "epoch": 1, "model_usage": {"lab/m": TOKEN_USAGE}, "total_time": 1.5} | fields


def _build_promptfoo_result(test_number, **fields):
    prompt_fields = {"provider": {"id": "p"}, "prompt": {"raw": "x", "label": "x"}}
    return prompt_fields | {"vars": {"n": test_number}, "cost": 0.1, "latencyMs": 5} | fields


JSON_SAMPLES = {
    "harbor": {
        "job/config.json": {"job_name": "job", "n_attempts": 1, "agents": [AGENT_CONFIG]},
        "job/result.json": {
            "n_total_trials": 2,
            "stats": {"evals": {"coder__m__set": {"metrics": [{"mean": 0.5}]}}},
            "finished_at": TIMESTAMP,
        },
        "job/t__1/result.json": _build_harbor_trial("t", verifier_result={"rewards": {"reward": 1}}),
        "job/u__1/result.json": _build_harbor_trial(
            "u", exception_info={"exception_type": "AgentTimeoutError"}
        ),
    },
    "inspect": {
        "log.json": {
            "version": 2,
            "status": "success",
            "eval": {
                "task": "quiz",
                "task_id": "id",
                "run_id": "r",
                "model": "lab/m",
                "created": TIMESTAMP,
                "config": {"epochs": 1},
                "dataset": {"samples": 3, "sample_ids": [1, 2, 3]},
            },
            "results": {"scores": [{"name": "s", "scorer": "s", "metrics": {"accuracy": {"value": 0.5}}}]},
            "samples": [
                _build_inspect_sample(1, scores={"s": {"value": "C"}}, metadata={"topic": "a"}),
                _build_inspect_sample(2, error={"message": "RuntimeError('x')"}),
                _build_inspect_sample(3, limit={"type": "time"}),
            ],
        }
    },
    "swebench": {
        "m.base.json": {"resolved_ids": ["o__r-1"], "unresolved_ids": ["o__r-2"], "total_instances": 2},
        "logs/base/m/o__r-2/report.json": {"o__r-2": {"resolved": False, "patch_exists": True}},
        "out/o__r-1.traj.json": {
            "info": {"model_stats": {"instance_cost": 0.5}, "exit_status": "Submitted"},
            "messages": [{"extra": {"response": {"id": "a", "usage": {"prompt_tokens": 10}}}}],
        },
    },
    "terminal-bench": {
        "run/run_metadata.json": {
            "agent_name": "terminus",
            "model_name": "m",
            "task_ids": ["t", "u"],
            "dataset_size": 2,
            "n_attempts": 1,
            "end_time": TIMESTAMP,
        },
        "run/results.json": {
            "results": [{"task_id": "t", "is_resolved": True, "failure_mode": "unset"}],
            "n_resolved": 1,
        },
    },
    "aider": {
        "run/go/exercises/practice/bowling/.aider.results.json": {
            "tests_outcomes": [False, True],
            "model": "m",
            "cost": 0.1,
            "duration": 2,
        }
    },
    "lm-eval": {
        f"m/results_{FILE_NAME_TIMESTAMP}.json": {
            "results": {"gsm": {"em,strict": 0.5}},
            "n-samples": {"gsm": {"effective": 2}},
            "config": {"limit": 2},
            "model_name": "m",
        },
        f"m/samples_gsm_{FILE_NAME_TIMESTAMP}.jsonl": [
            {"doc_id": index, "filtered_resps": [], "filter": "strict", "em": index} for index in (0, 1)
        ],
    },
    "promptfoo": {
        "out.json": {
            "results": {
                "version": 3,
                "results": [
                    _build_promptfoo_result(1, success=True, score=1),
                    _build_promptfoo_result(2, success=False, error="500"),
                ],
                "stats": {"successes": 1},
            }
        }
    },
    "table": {
        "r.jsonl": [
            {"candidate": name, "task": task, "score": 50, "cost": 0.5, "repetition": 1, "started": TIMESTAMP}
            for name in "ab"
            for task in "tu"
        ]
    },
}

TEXT_SAMPLES = {
    "scores.csv": "candidate,task,score,cost,status\na,t,50,$0.5,\na,u,70%,1,\nb,t,,,failed\nb,u,90,2,\n",
    "counts.csv": "candidate;task;passes;trials;started\na;t;1;2;2026-01-02\nb;t;2;2;2026-01-03 04:05\n",
    "rubric.tsv": "candidate\ttask\tautomated\treview\tmandatory\tdefect\na\tt\t60\t30\tpass\tnone\n",
    "labels.csv": "rater,reference,item,label\nx,yes,1,a\ny,yes,1,a\nj,no,1,b\n",
    "a.xml": '<testsuite><testcase name="a" time="1"/><testcase name="b"><failure/></testcase></testsuite>',
}

IMPORT_PLAN_YAML = """\
title: A plan
date: 2026-01-02
pair: [a, b]
interval: t
tasks: [t, u]
candidates: {a: [a], b: [b]}
reports: {repeats: {k: [1, 2]}}
amendments:
  - &first {date: 2026-01-01, owner: o, rationale: r, consequence: c, units: points,
     changes: {margin: 4}, sensitivity: {margin: [1]}}
  - {<<: *first, owner: p}
"""

SITE_YAML = """\
title: A site
authors: [One, {given: A, family: B}]
date: 2026-01-02
doi: 10.1000/x
url: https://example.org/a
licences: {text: CC-BY-4.0}
bundles: {main: {path: bundle, title: Main}}
pages: [index.md, {file: more.md, part: supplement}]
files: [more.txt]
"""
