"""A study on disk: its configuration, journal, freezes and stages, and the executor interface."""
