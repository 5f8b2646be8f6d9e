"""The versioned computations that `verify` repeats. They use no I/O, display text or configurable limit."""
