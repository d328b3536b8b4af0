"""The steps around onnxslim: risks, guards, adopt. `changes/simplify.py` takes them in turn."""
