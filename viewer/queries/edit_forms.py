"""The query behind the inspector's edit forms."""

from __future__ import annotations

from typing import TYPE_CHECKING

from viewer.queries.query import AccessRule, Route, query
from viewer.queries.session import Session

if TYPE_CHECKING:
    from viewer.inspector.editable import Editable


@query(Route("/answers/editable", AccessRule.MANAGE), needs_onnx=True)
def editable(session: Session, *, key: str = "") -> Editable:
    """Describe a part, or the model if the key is empty. Shape overrides do not apply, as in an edit."""
    from viewer.inspector.details.context import Context
    from viewer.inspector.editable import editable

    return editable(Context(session.document, session.cached_shapes(), session.keys, session.structure), key)
