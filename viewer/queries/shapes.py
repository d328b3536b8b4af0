"""The queries that refine shapes and pass them from one worker to another."""

from viewer.queries.query import AccessRule, Route, query
from viewer.queries.session import Session
from viewer.queries.variant import Variant


@query(Route("/sizable", AccessRule.READ))
def dynamic_dims(session: Session) -> dict[str, object]:
    """List the input dimensions that a user can override."""
    from viewer.shapes.dynamic_dims import sizable

    return sizable(session.document)


@query(worker="background", comparison="both")
def take_snapshot(session: Session, *, variant: Variant) -> bytes:
    """Refine the shapes, and serialise them for `restore_snapshot` in the interactive worker."""
    snapshot = session.snapshot(variant)
    return session.revision.encode() + b" " + snapshot


@query(comparison="both")
def restore_snapshot(session: Session, *, variant: Variant, snapshot: bytes) -> None:
    """Keep the shapes from `take_snapshot`, unless they belong to another revision of the files."""
    session.load()
    revision, _, snapshot = snapshot.partition(b" ")
    if revision.decode() == session.revision:
        session.restore(variant, snapshot)


@query(Route("/shapes", AccessRule.READ), comparison="both")
def refined(session: Session, *, variant: Variant) -> dict[str, int]:
    """Count the failures of shape inference. Raise if this worker lacks the variant's shapes."""
    return {"failures": len(session.cached_shapes(variant).failures)}
