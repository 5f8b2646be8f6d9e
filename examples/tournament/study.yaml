# The comprehensive tournament at a twentieth of its size: `python -m examples.tournament OUT` runs it.
# Scripts stand in for the workers, the judges and the people, so the results are synthetic.

title: A small tournament, through every stage
interests: None. Every candidate and reviewer is a script written for this example.
scope: tournament
profile: reference
seed: 7
controls: [control]

banks:
  - {stage: qualification, tasks: add-months}
  - {stage: pilot, candidates: controls, tasks: batch-stream}
  - {stage: screening, tasks: [evict-least-used, merge-bookings]}
  - {stage: tie-break, tasks: [compare-versions, order-builds]}
  - {stage: final, tasks: [confine-path, parse-duration, read-quoted-fields]}
  - {stage: workflow, tasks: split-bill, arms: [A, B, C], repairs: 1}

review:
  judges:
    first-judge: {seat: primary, route: first-judge}
    second-judge: {seat: second, route: second-judge}
  labellers: [labeller-1, labeller-2, labeller-3]
  adjudicators: [adjudicator]
  maintainers: [maintainer-1, maintainer-2]
  scripted: [labeller-1, labeller-2, labeller-3, adjudicator, maintainer-1, maintainer-2]

reports:
  acceptance: {duplicate_share: 0.25}

amendments:
  - date: 2025-01-01
    owner: the example
    rationale: Ten tasks and nine labelled patches cannot meet the paper's sizes.
    consequence: Screening rests on two tasks, and a licence says little.
    units: rows, patches, and a rate
    changes:
      screening_usable: 2
      development_patches: 2
      holdout_patches: 7
      holdout_critical: 3
      holdout_integrity: 2
      licence_miss_bound: 0.8
    sensitivity:
      screening_usable: [1]
      development_patches: [1]
      holdout_patches: [6]
      holdout_critical: [2]
      holdout_integrity: [1]
      licence_miss_bound: [0.9]

tasks:
  "*": {public: true}

candidates:
  careful:
    route: careful
    agent: &agent {folder: agent, command: python3 /opt/agent/agent.py, harness: example-agent, version: "1"}
  uneven: {route: uneven, agent: *agent}
  hasty: {route: hasty, agent: *agent}
  control: {route: hasty, agent: *agent}

workflow:
  planner: {route: careful, agent: *agent}
  advisor: {route: careful, agent: *agent}

routes:
  careful: &scripted
    provider: examples/tournament/scripts.py
    url: http://127.0.0.1:8471
    api: openai
    model: scripted-careful
    scripted: true
    prices: {input: 1, output: 4}
    approval:
      owner: the example
      tier: confidential
      granted: 2025-01-01
      expires: 2099-12-31
      covers: [training-use, retention, abuse-review, caching, telemetry, regional-processing,
               third-party-routing, headless-automation, benchmark-volume]
  uneven: {<<: *scripted, model: scripted-uneven}
  hasty: {<<: *scripted, model: scripted-hasty}
  first-judge: {<<: *scripted, model: scripted-first-judge}
  second-judge: {<<: *scripted, model: scripted-second-judge, api: anthropic}
