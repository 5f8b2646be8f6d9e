"""Slugs: the identifiers of candidates, tasks and roles in entry names and file names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from wmtpub.util.digests import compute_sha256

_MAX_SLUG_LENGTH = 80
_DIGEST_SUFFIX_LENGTH = 10
_EMPTY_SLUG_PLACEHOLDER = "x"
_WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def slugify_name(name: str) -> str:
    """Reduce `name` to lowercase ASCII letters, digits, underscores, dots and hyphens."""
    ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_.]+", "-", ascii_name)[:_MAX_SLUG_LENGTH].strip("-.")


def build_unique_slugs(names: Iterable[str], reserved_slugs: Iterable[str] = ()) -> dict[str, str]:
    """Map each of `names` to a distinct, portable file name that is not one of `reserved_slugs`.

    A slug gets a digest as a suffix only if it would otherwise be empty, ambiguous or reserved.
    """
    slug_by_name = {name: slugify_name(name) for name in names}
    slug_counts = Counter([*slug_by_name.values(), *reserved_slugs])
    for name, slug in slug_by_name.items():
        if not slug or slug_counts[slug] > 1 or _WINDOWS_DEVICE_NAME.fullmatch(slug):
            slug_prefix = slug.replace(".", "-") or _EMPTY_SLUG_PLACEHOLDER
            digest_suffix = compute_sha256(name.encode())[:_DIGEST_SUFFIX_LENGTH]
            slug_by_name[name] = f"{slug_prefix}--{digest_suffix}"
    return slug_by_name
