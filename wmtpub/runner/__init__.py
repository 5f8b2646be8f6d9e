"""Execution of live studies: the scheduler, the broker, the sandbox and the executors."""
