"""Rendering of verified bundles as a static site, a paper and a checksummed edition."""
