"""The queries that draw images. An image omits the same text as a share link."""

from viewer.errors import ViewerError
from viewer.queries.query import query
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant


@query(worker="background", comparison="both", needs_onnx=True)
def image_of_scene(session: Session, *, scene: bytes, options: bytes) -> bytes:
    """Draw the Scene that the page shows, so that an area has the same coordinates in both."""
    import json

    import msgspec

    from viewer.diagram.scene import Scene
    from viewer.export.image import image
    from viewer.export.stripped_scene import stripped_scene

    *olds, new = session.sides
    look = json.loads(options) if olds else {}
    # Without the colours that mark changes, the merged graph would look like a model that does not exist.
    if olds and (not look.get("colouring") or look["format"] == "dot"):
        raise ViewerError(
            "is_comparison", "Save a comparison's image, as PNG or SVG, from its page's Export menu."
        )
    drawn = msgspec.json.decode(scene, type=Scene)
    return image(stripped_scene(drawn, new.source, new.keys, olds[0].source if olds else None), options)


@query(needs_onnx=True)
def image_of_view(
    session: Session, *, view: bytes, options: bytes, variant: Variant = DEFAULT_VARIANT
) -> bytes:
    """Lay out a view and draw it. The view's root may be a name instead of a key."""
    import msgspec

    from viewer.diagram.view import View
    from viewer.export.image import image
    from viewer.export.stripped_scene import stripped_scene
    from viewer.grouping.roots import root_key

    try:
        asked = msgspec.json.decode(view, type=View)
    except msgspec.DecodeError as error:
        raise ViewerError("usage", f"That is not a view: {error}. Copy the link again.") from None
    root = root_key(session.source.model, session.keys, session.structure, asked.root)
    scene = session.diagram.scene(msgspec.structs.replace(asked, root=root), session.shapes_for(variant))
    return image(stripped_scene(scene, session.source, session.keys), options)
