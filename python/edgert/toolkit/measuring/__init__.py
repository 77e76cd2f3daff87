"""How close, how fast and how large models are."""
