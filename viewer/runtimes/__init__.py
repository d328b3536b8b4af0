"""Adapters for the inference runtimes, and the code that prepares and loads a model in them."""
