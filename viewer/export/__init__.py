"""Writes a model, its summary or its diagram in other formats."""
