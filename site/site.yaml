title: Five ways that a comparison can end
abstract: >-
  A leaderboard has one ending: somebody is first. A decision rule has five, and only one of them names a
  winner. Four synthetic studies show each ending, and every number leads to the record behind it.
authors:
  - The wmtpub project
version: "1.0"
date: 2027-01-04
keywords: [coding agents, evaluation, paired comparison, reproducibility]
licences:
  text: CC-BY-4.0
  data: CC0-1.0
declarations:
  authorship: The wmtpub project wrote this publication to show what its tool does, and answers for it.
  ai_assistance: A language model wrote the prose, and the scripts that made the synthetic records.
  funding: None.
  interests: The authors make the tool that built this site. No real model or vendor is evaluated.
  artifacts: >-
    All four bundles are published whole. One transcript is withheld on purpose, to show how a bundle names
    a file that it does not hold.
bundles:
  worked-decision: ../bundles/worked-decision
  comparator: ../bundles/comparator
  tournament: ../bundles/tournament
  workflow: ../bundles/workflow
pages:
  - index.md
  - {file: trail.md, title: Follow a number}
  - {file: methods.md, part: supplement}
