"""The records and rules of the Worker Model Tournament, with no I/O."""
