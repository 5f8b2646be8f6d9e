def merge(bookings):
    busy = []
    for start, end in sorted(bookings):
        if busy and start <= busy[-1][1]:
            busy[-1] = (busy[-1][0], max(busy[-1][1], end))
        else:
            busy.append((start, end))
    return busy
