"""One question about a model in each module."""
