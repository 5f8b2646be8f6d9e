"""The containers in which tasks are admitted, agents run and patches are graded (§5.2)."""
