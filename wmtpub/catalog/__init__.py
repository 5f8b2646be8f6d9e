"""The named values and tables of a verified bundle, as keyed data. An edition is checked against them.

Everything here is frozen once released, because stored editions must verify in every later release: the
names, the columns and rows of each table, the cell formats, and the facts of each statement. To change any
of these, add an entry with a new name. Titles, sentences and layout are in `wmtpub.presentation`.
"""
