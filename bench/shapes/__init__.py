"""Checks our shapes against real runs in ONNX Runtime. The method is in docs/shapes.md."""
