"""The types of stored documents. `make types` generates most of them from `schemas/`."""
