"""One module for each import format. `format_registry` lists them in order of precedence."""
