"""The jobs that refine shapes and hand them from one worker to another."""

from viewer.workers.encoding import to_json
from viewer.workers.session import Session
from viewer.workers.sizes import PlainSizes


def sizable(session: Session) -> bytes:
    from viewer.shapes.dynamic_dims import sizable

    return to_json(sizable(session.source.model))


def refine(session: Session, sizes: PlainSizes) -> bytes:
    """The parcel that `adopt` takes in another process."""
    snapshot = session.snapshot(sizes)
    return session.revision.encode() + b" " + snapshot


def adopt(session: Session, sizes: PlainSizes, parcel: bytes) -> bytes:
    """Shapes of another revision of the file are dropped."""
    _, (revision, _, snapshot) = session.source, parcel.partition(b" ")
    if revision.decode() == session.revision:
        session.restore(sizes, snapshot)
    return b""


def refined(session: Session, sizes: PlainSizes) -> bytes:
    """Fails unless the shapes for these sizes are at hand."""
    return to_json({"failures": len(session.shapes_at_hand(sizes).failures)})
