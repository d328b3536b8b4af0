"""Two models as one, for drawing: the new model, plus what only the old one has."""

from viewer.compare.merged.model import Merged
from viewer.compare.merged.shapes import MergedShapes

__all__ = ["Merged", "MergedShapes"]
