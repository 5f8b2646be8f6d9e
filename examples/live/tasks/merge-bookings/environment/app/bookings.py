def merge(bookings):
    busy = []
    for start, end in bookings:
        if busy and start <= busy[-1][1]:
            busy[-1] = (busy[-1][0], end)
        else:
            busy.append((start, end))
    return busy
