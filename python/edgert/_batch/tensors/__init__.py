"""Batch inference on tensor files, behind `edgert infer`."""
