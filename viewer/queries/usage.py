"""The queries behind the card "How to call it", and `viewer info --example`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from viewer.errors import ViewerError
from viewer.queries.query import AccessRule, Route, query
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant

if TYPE_CHECKING:
    from viewer.usage.facts import Card, Facts


@query(
    Route("/answers/usage", AccessRule.READ, standalone=True),
    worker="background",
    cached=True,
    idle_timeout=2,  # Every page asks once, so the worker can soon free its memory.
)
def usage(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> Card:
    """Tell how to call the model. The script names only the model's file, and never its folder."""
    from viewer.usage.card import card
    from viewer.usage.example import example_script
    from viewer.usage.facts import Card

    if not session.is_onnx:
        return Card()
    found = card(session.source, session.shapes_for(), variant.sizes)
    try:
        sizes = (DEFAULT_VARIANT if found.advice else variant).sizes
        found.example = example_script(session.source, sizes, session.file_name)
    except ViewerError as error:
        found.notes.append(error.message)
    return found


@query(Route("/answers/configuration", AccessRule.READ, standalone=True))
def configuration(session: Session) -> Facts:
    """Read the files beside the model. They are not part of its revision, so this is never cached."""
    from viewer.usage.declared import file_facts
    from viewer.usage.facts import Facts

    if session.recorded_configuration is not None:
        return session.recorded_configuration
    return file_facts(session.source) if session.is_onnx else Facts()


def shared_facts(found: Facts, *, traces: bool) -> Facts:
    """Return what a shared copy keeps of the configuration. Labels can be the paths of image folders."""
    from msgspec.structs import replace

    from viewer.edit.local_paths import LocalPaths
    from viewer.usage.facts import Facts

    remove = (lambda text: text) if traces else LocalPaths().remove
    return Facts(
        [replace(each, text=remove(each.text), items=list(map(remove, each.items))) for each in found.facts]
    )


@query(needs_onnx=True)
def example(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> bytes:
    from viewer.size_rules.rules import size_advice
    from viewer.sources.remote import is_remote
    from viewer.usage.example import example_script

    if advice := size_advice(session.source, variant.sizes, has_failed=False):
        raise ViewerError("bad_sizes", f"The model does not run at these sizes. {advice}")
    # A runtime needs a file, so for an address the script names a download in the current folder.
    path = session.file_name if is_remote(session.path) else str(session.path.absolute())
    return example_script(session.source, variant.sizes, path).encode()


def usage_summary(session: Session, variant: Variant) -> dict[str, Any]:
    """Return the fields that the card adds to `viewer info`."""
    from viewer.size_rules.rules import size_rules
    from viewer.usage.card import card

    if not session.is_onnx:
        return {"size_rules": None, "usage": None}
    found, files = card(session.source, session.shapes_for(), variant.sizes), configuration.function(session)
    return {
        "size_rules": size_rules(session.source, variant.sizes).as_json(),
        "usage": {
            "facts": found.facts + files.facts,
            "notes": found.notes + files.notes,
            "advice": found.advice,
        },
    }
