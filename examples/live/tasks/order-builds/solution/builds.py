def order(needs):
    waiting = set(needs).union(*needs.values())
    built = []
    while waiting:
        ready = [target for target in waiting if waiting.isdisjoint(needs.get(target, ()))]
        if not ready:
            raise ValueError(f"a cycle among {sorted(waiting)}")
        built.append(min(ready))
        waiting.remove(built[-1])
    return built
