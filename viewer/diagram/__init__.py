"""Builds a Scene (boxes, edges and labels with their positions) from a model and a View."""

from viewer.diagram.diagram import Diagram
from viewer.diagram.scene import Scene
from viewer.diagram.view import View

__all__ = ["Diagram", "Scene", "View"]
