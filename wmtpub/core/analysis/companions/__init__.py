"""The analyses of the three companion papers. docs/reports.md defines each."""
