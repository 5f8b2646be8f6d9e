def key(version):
    core, _, pre = version.partition("+")[0].partition("-")
    parts = [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in pre.split(".")]
    return tuple(int(part) for part in core.split(".")), not pre, parts
