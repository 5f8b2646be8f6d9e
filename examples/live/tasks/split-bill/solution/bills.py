def split(cents, weights):
    total = sum(weights)
    shares = [cents * weight // total for weight in weights]
    losers = sorted(range(len(weights)), key=lambda index: -(cents * weights[index] % total))
    for index in losers[: cents - sum(shares)]:
        shares[index] += 1
    return shares
