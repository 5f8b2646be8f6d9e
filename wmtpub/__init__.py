"""Seal, verify and publish coding-agent evaluations. The public functions are in `wmtpub.api`."""

__version__ = "0.1.0"
