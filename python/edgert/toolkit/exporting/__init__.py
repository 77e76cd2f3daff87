"""From PyTorch to ONNX: `pytorch` holds `export`, and `quantized` holds `quantize`."""
