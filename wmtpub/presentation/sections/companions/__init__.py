"""The sections of the companion analyses, with one module for each analysis."""
