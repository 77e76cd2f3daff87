"""Kneron's KL chips. `family` holds the settings and flags, and `run` the work."""
