def prune(folder, keep):
    for path in sorted(folder.glob("*.log"))[keep:]:
        path.unlink()
