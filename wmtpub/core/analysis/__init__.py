"""The versioned analyses that compute `results.json` from a plan and its records."""
