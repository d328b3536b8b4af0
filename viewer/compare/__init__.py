"""Compares two models: `diff` finds the differences, and `merged` joins both for one drawing."""
