"""Executors that run containers on a Ray cluster or through Harbor."""
