"""The elements of tensors, read in slices. Importing this package alone does not import NumPy."""
