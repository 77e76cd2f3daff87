"""Compiling ONNX models for NPUs."""
