"""Assigns profiled times, or any other values from a file, to the nodes of a model."""
