"""What the page sends to get a scene. The web process passes it on unread."""

import msgspec

from viewer.diagram.view import View


class SceneRequest(msgspec.Struct, frozen=True):
    view: View = msgspec.field(default_factory=View)
    reveal: str = ""
    """The key of a part that must be visible. Collapsed groups around it are expanded."""
