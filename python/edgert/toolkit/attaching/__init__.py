"""Storing a manifest with a model. `run` holds the entry point."""
