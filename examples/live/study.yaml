# A whole study in a minute, with no key: `make live` runs it. A script answers in place of a model,
# so the results are synthetic. To try real models, change the routes and add a `budget`.

title: A careful script against a hasty one
interests: None. Both candidates are scripts written for this example.
seed: 7
incumbent: hasty

banks:
  - stage: qualification
    tasks: [add-months, batch-stream]
  - stage: final
    repetitions: 2
    tasks:
      - compare-versions
      - confine-path
      - evict-least-used
      - merge-bookings
      - order-builds
      - parse-duration
      - read-quoted-fields
      - split-bill

tasks:
  "*": {public: true, public_evaluator: true}
  split-bill: {public: false}    # the bundle shows only an opaque id and its scores

candidates:
  hasty:
    route: hasty
    agent: &agent {folder: agent, command: python3 /opt/agent/agent.py, harness: example-agent, version: "1"}
  careful:
    route: careful
    agent: *agent

routes:
  hasty: &scripted
    provider: examples/live/provider.py
    url: http://127.0.0.1:8471/v1    # python provider.py 8471
    api: openai
    model: scripted-hasty
    scripted: true
    prices: {input: 1, cache_read: 0.1, output: 4}
    approval:
      owner: the example
      tier: confidential
      granted: 2025-01-01
      expires: 2099-12-31
      covers: [training-use, retention, abuse-review, caching, telemetry, regional-processing,
               third-party-routing, headless-automation, benchmark-volume]
  careful:
    <<: *scripted
    model: scripted-careful

execution:
  concurrency: 4
