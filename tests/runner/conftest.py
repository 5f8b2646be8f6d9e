"""Fixtures of the live runner tests."""

from tests.support.live import engine, executor

__all__ = ["engine", "executor"]
