"""Qualcomm's Hexagon. `family` holds the settings and flags, and `run` the work."""
