from itertools import islice


def batches(items, size):
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch
