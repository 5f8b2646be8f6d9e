import csv


def split(line):
    try:
        return next(csv.reader([line], strict=True)) or [""]
    except csv.Error as error:
        raise ValueError(str(error)) from error
