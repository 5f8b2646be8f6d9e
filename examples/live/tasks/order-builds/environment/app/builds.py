def order(needs):
    return sorted(needs)
