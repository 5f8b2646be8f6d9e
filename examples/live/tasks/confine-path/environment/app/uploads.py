import posixpath


def locate(root, name):
    return posixpath.join(root, name)
