"""Identity-masked review: model judges, their licences, and the page for human reviewers (§7.2, §8.4)."""
