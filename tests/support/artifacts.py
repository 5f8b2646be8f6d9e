"""The artifacts of the `sealed_bundle` fixture in tests/verify."""

from wmtpub.util.digests import compute_sha256

PUBLISHED_PATCH = b"+return 1\n"
PUBLISHED_PATCH_PATH = f"data/artifacts/{compute_sha256(PUBLISHED_PATCH)}"
WITHHELD_TRANSCRIPT = b"a private transcript\n"
