"""What models are fed with, and files that are fetched."""
