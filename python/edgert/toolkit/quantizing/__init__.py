"""Post-training quantization. `run` holds its steps."""
