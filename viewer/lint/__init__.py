"""What is wrong with a model, or wasteful: all of it at once, each pinned to its nodes."""
