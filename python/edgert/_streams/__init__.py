"""Drives a task over a source."""
