"""The supervisor: process 1 of every sandbox. It runs on the kit's Python, with the standard library only."""
