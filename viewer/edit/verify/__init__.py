"""Verifies an edited copy before it is put in place: onnx checks it, and ONNX Runtime loads and runs it."""
