"""Huawei's Ascend. `family` holds the settings and flags, and `run` the work."""
