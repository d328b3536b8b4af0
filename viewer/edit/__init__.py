"""Writes edited copies of a model. The original file is never changed."""
