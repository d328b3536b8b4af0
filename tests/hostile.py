"""Names that would break a page, a DOT file or a terminal that took them for more than text."""

from tests.build import model, node

NAMES = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "\"double\" 'single'",
    "final\\",
    "\\N",
    "two\nlines",
    "nul\0byte",
    "模型",
    "😀",
    "w" * 5000,
]


def named_badly():
    """A chain of Neg in which each node, and its output, has one of the names."""
    nodes = [node("Neg", [read], [name], name) for read, name in zip(["x", *NAMES], NAMES, strict=False)]
    return model(nodes, "x", NAMES[-1:], name=NAMES[0])
