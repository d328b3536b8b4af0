"""A runtime replaces every call by its function's body, whatever that comes to."""

import math

from viewer.errors import ViewerError
from viewer.model import Model
from viewer.model.expansion import expanded_sizes
from viewer.settings import Settings


def too_many_nodes(model: Model) -> str:
    """Why the model must not be handed to a runtime, if its calls multiply past the limit."""
    size, limit = expanded_sizes([model.main])[model.main], Settings.from_environment().nodes
    if size == math.inf:
        return "This model's functions call each other without end. `viewer check` says where."
    if size > limit:
        return (
            f"With its function calls expanded, this model has more than {limit:,} nodes, which is the "
            "limit. Raise VIEWER_NODES to load it all the same."
        )
    return ""


def require_expandable(model: Model) -> None:
    if problem := too_many_nodes(model):
        raise ViewerError("too_many_nodes", problem)
