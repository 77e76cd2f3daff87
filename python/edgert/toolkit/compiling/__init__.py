"""Compiling for NPUs. `run` holds the entry point, and each family of chips has a folder."""
