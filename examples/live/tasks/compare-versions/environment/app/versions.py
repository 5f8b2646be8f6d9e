def key(version):
    return tuple(int(part) for part in version.split("."))
