"""Look inside an ONNX model."""
