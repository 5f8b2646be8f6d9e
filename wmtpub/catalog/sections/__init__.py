"""The values and tables of the core analyses, with one module for each topic."""
