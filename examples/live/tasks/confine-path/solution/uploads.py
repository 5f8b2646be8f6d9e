import posixpath


def locate(root, name):
    path = posixpath.normpath(posixpath.join(root, name))
    if not path.startswith(posixpath.normpath(root).rstrip("/") + "/") or path == "/":
        raise ValueError(f"{name!r} is outside {root}")
    return path
