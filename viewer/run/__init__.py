"""Runs a model in ONNX Runtime: prepares its inputs, records each value, and compares two models."""
