"""From PyTorch to ONNX. `pytorch` holds the entry point."""
