"""Describes where an inner value lies, and which bodies ran."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from viewer.ir.text import counted
from viewer.run.records import Body, Enclosing, Run

_FEW = 6


def path_text(path: Sequence[Enclosing]) -> str:
    """Writes a path such as `block > choose (then_branch) > repeat (iteration 3)`."""
    details = (each.body if each.iteration is None else f"iteration {each.iteration}" for each in path)
    steps = zip(path, details, strict=True)
    return " > ".join((each.name or each.op_type) + (f" ({text})" if text else "") for each, text in steps)


def body_lines(run: Run, everything: bool) -> Iterator[str]:
    """Lists the loops, the branches that were not taken, and the bodies that have a note."""
    bodies = [body for body in run.bodies if body.note or not body.ran or body.iteration is not None]
    bodies.sort(key=lambda body: (not body.note, not body.ran))
    shown = bodies if everything else bodies[:_FEW]
    yield from ("", "Branches and loops") if bodies else ()
    for body in shown:
        place = " > ".join(filter(None, (path_text(body.path), body.node.name or body.node.op_type)))
        yield f"  {place}: {' '.join(filter(None, (_state(body), body.note)))}"
    if len(shown) < len(bodies):
        yield f"  and {len(bodies) - len(shown):,} more"
    if any(body.iteration is not None and body.iterations != 1 for body in bodies):
        yield "  Iterations count from 0. Choose another with --iteration."


def _state(body: Body) -> str:
    if not body.ran:
        return "It ran no iteration." if body.iterations == 0 else f"{body.name} was not taken."
    if body.iteration is None:
        return ""
    count = "" if body.iterations is None else f"It ran {counted(body.iterations, 'iteration')}. "
    return f"{count}Values are from iteration {body.iteration}."
