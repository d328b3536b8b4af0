"""Rules for the sizes of a model's dynamic input dims, such as "a multiple of 32" or "at most 512"."""
