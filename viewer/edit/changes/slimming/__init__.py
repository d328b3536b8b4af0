"""The steps around onnxslim: risks, guards, adopt. `changes/simplify.py` runs them."""
