visible_tests: pass
groups:
  - {share: 1, mandatory: true}
