"""Two models as one, for drawing: the new model, plus what only the old one has."""

from viewer.analysis.merged.model import Merged
from viewer.analysis.merged.shapes import MergedShapes

__all__ = ["Merged", "MergedShapes"]
