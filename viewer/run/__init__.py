"""Running a model in ONNX Runtime: its inputs, and what each value turned out to be."""
