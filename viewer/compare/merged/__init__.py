"""Merges two models into one for drawing: the new model, plus the parts that only the old model has."""
