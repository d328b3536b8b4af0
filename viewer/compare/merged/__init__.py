"""Merges two models into one for drawing: the new model, plus the parts that only the old model has."""

from viewer.compare.merged.model import Merged
from viewer.compare.merged.shapes import MergedShapes

__all__ = ["Merged", "MergedShapes"]
