"""A model's size and compute cost. The counting rules are in docs/counting.md."""
