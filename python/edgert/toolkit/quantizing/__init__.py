"""Post-training quantization. `run` holds the entry point."""
