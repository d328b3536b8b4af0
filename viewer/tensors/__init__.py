"""Read the elements of tensors in slices. Importing this package alone does not import NumPy."""
