"""The jobs that draw images. An image leaves out what a link does."""

import msgspec

from viewer.diagram.scene import Scene
from viewer.diagram.view import View
from viewer.errors import ViewerError
from viewer.export.image import image
from viewer.export.stripped_scene import stripped_scene
from viewer.grouping.roots import root_key
from viewer.workers.session import Session
from viewer.workers.sizes import PlainSizes


def image_of_scene(session: Session, scene: bytes, request: bytes, old: Session | None = None) -> bytes:
    """The Scene is the one that the page shows, so an area means the same here as there."""
    drawn = msgspec.json.decode(scene, type=Scene)
    return image(stripped_scene(drawn, session.source, session.keys, old.source if old else None), request)


def image_of_view(session: Session, view: bytes, request: bytes, sizes: PlainSizes) -> bytes:
    """The view's root may be a name."""
    try:
        asked = msgspec.json.decode(view, type=View)
    except msgspec.DecodeError as error:
        raise ViewerError("usage", f"That is not a view: {error}. Copy the link again.") from None
    root = root_key(session.source.model, session.keys, session.structure, asked.root)
    scene = session.diagram.scene(msgspec.structs.replace(asked, root=root), session.shapes_for(sizes))
    return image(stripped_scene(scene, session.source, session.keys), request)
