"""Draws answers on their frames, with Pillow."""
