"""Titles, sentences, links, figures and the page outline for the entries of `wmtpub.catalog`.

Any text here may change between releases, because `wmtpub.verify` does not import this package. The package
renders no HTML or Typst, and reads no file.
"""
