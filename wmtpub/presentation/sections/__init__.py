"""The sections of a study's pages. Each presents the entries of a module of `wmtpub.catalog.sections`."""
