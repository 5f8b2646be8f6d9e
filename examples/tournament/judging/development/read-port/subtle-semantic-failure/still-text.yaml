visible_tests: pass
groups:
  - {share: 0.5, mandatory: true}
