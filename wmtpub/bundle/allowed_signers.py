"""Parsing of OpenSSH's allowed-signers file (see ssh-keygen(1)), which lists the trusted keys."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from wmtpub.bundle.signatures import SIGNATURE_NAMESPACE
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.util.yaml_loader import decode_text

SIGNERS_FILE_MALFORMED = ProblemCode(
    "signers.syntax", "Write each line as `name@example.org ssh-ed25519 AAAA...`."
)

_TOKEN_PATTERN = re.compile(r'(?:"[^"]*"|\S)+')
_KEY_TYPE_PATTERN = re.compile(r"(ssh|ecdsa|sk)-[\w@.-]+")
_OPTION_PATTERN = re.compile(r'([\w-]+)(?:="([^"]*)")?(?:,|$)')
_TIME_FORMATS_BY_LENGTH = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_MAX_QUOTED_LENGTH = 40  # of a value in an error message
_MAX_QUOTED_OPTIONS_LENGTH = 80
_MAX_TOKENS_BEFORE_COMMENT = 4  # principals, options, key type and key


@dataclass(frozen=True)
class AllowedSigner:
    """One entry: its `principals`, and its public `key` in SSH wire format.

    `rejection_reason` describes why the entry's options do not currently allow the key to sign an edition.
    """

    principals: str
    key: bytes
    rejection_reason: str | None


def _parse_time(text: str) -> datetime:
    """Parse `text` as local time, or as UTC if it ends with Z."""
    time_digits = text.upper().removesuffix("Z")
    if len(time_digits) not in _TIME_FORMATS_BY_LENGTH:
        raise ValueError(f"invalid time: expected YYYYMMDD[HHMM[SS]][Z], got {text[:_MAX_QUOTED_LENGTH]!r}")
    parsed_time = datetime.strptime(time_digits, _TIME_FORMATS_BY_LENGTH[len(time_digits)])
    is_local_time = time_digits == text
    return parsed_time.astimezone() if is_local_time else parsed_time.replace(tzinfo=UTC)


def _allows_signature_namespace(pattern_list: str) -> bool:
    patterns = pattern_list.replace("[", "[[]").split(",")  # OpenSSH patterns have no character classes
    matching_patterns = [
        pattern for pattern in patterns if fnmatchcase(SIGNATURE_NAMESPACE, pattern.removeprefix("!"))
    ]
    return bool(matching_patterns) and not any(pattern.startswith("!") for pattern in matching_patterns)


def _find_rejection_reason(options: str) -> str | None:
    if _OPTION_PATTERN.sub("", options):
        raise ValueError(
            'invalid options: expected comma-separated name="value" pairs, '
            f"got {options[:_MAX_QUOTED_OPTIONS_LENGTH]!r}"
        )
    # Like ssh-keygen, use the current time, because an edition's date cannot be verified.
    current_time = datetime.now(UTC)
    rejection_reason = None
    for name, value in _OPTION_PATTERN.findall(options):
        match name.lower():
            case "cert-authority":
                rejection_reason = "is listed only as a certificate authority"
            case "namespaces":
                if not _allows_signature_namespace(value):
                    rejection_reason = f"may not sign in the namespace `{SIGNATURE_NAMESPACE}`"
            case "valid-after":
                if current_time < _parse_time(value):
                    rejection_reason = f"is not valid until {value}"
            case "valid-before":
                if current_time > _parse_time(value):
                    rejection_reason = f"expired on {value}"
            case _:
                raise ValueError(
                    "unknown option: expected cert-authority, namespaces, valid-after or valid-before, "
                    f"got {name[:_MAX_QUOTED_LENGTH]!r}"
                )
    return rejection_reason


def _find_key_type_index(tokens: Sequence[str]) -> int | None:
    """Return the index of the key type in `tokens`, or None if no public key is present."""
    for index, (token, next_token) in enumerate(pairwise(tokens[:_MAX_TOKENS_BEFORE_COMMENT])):
        if _KEY_TYPE_PATTERN.fullmatch(token) and next_token.startswith("AAAA"):
            return index
    return None


def _parse_signer(line: str) -> AllowedSigner:
    tokens = _TOKEN_PATTERN.findall(line)
    key_type_index = _find_key_type_index(tokens)
    if key_type_index is None:
        raise ValueError("the line has no public key")
    if key_type_index == 0:
        raise ValueError("the line has no principal before its public key")
    key = base64.b64decode(tokens[key_type_index + 1], validate=True)
    principals, *option_tokens = tokens[:key_type_index]
    rejection_reason = _find_rejection_reason("".join(option_tokens))
    return AllowedSigner(principals.strip('"'), key, rejection_reason)


def read_signers(path: Path) -> list[AllowedSigner]:
    """Return the entries of the file at `path`. Raise `InputError` for no entry or a malformed one."""
    signers = []
    problems = []
    for line_number, line in enumerate(decode_text(path.read_bytes(), str(path)).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            signers.append(_parse_signer(line))
        except ValueError as error:
            problems.append(
                SIGNERS_FILE_MALFORMED.create_problem(Location(str(path), line_number), str(error))
            )
    if problems:
        raise InputError(problems)
    if not signers:
        raise InputError(
            SIGNERS_FILE_MALFORMED.create_problem(Location(str(path)), "the file lists no signer")
        )
    return signers
