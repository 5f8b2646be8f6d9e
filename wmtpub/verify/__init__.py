"""The ordered checks of a bundle or an edition, and their report."""

from wmtpub.verify.bundle import Verified, check_bundle, verify_bundle
from wmtpub.verify.report import VerificationReport

__all__ = ["VerificationReport", "Verified", "check_bundle", "verify_bundle"]
