import re

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def seconds(text):
    match = re.fullmatch("".join(f"(?:([0-9]+){unit})?" for unit in UNITS), text)
    if not match or not text:
        raise ValueError(f"not a duration: {text!r}")
    return sum(int(count) * size for count, size in zip(match.groups("0"), UNITS.values(), strict=True))
