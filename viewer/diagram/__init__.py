"""From a model and a view to a Scene."""

from viewer.diagram.diagram import Diagram
from viewer.diagram.scene import Scene
from viewer.diagram.view import View

__all__ = ["Diagram", "Scene", "View"]
