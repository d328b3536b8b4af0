"""The format of the search index, which `static/js/find/model_index.js` reads.

An entry is a graph, group, node or value. Entries form a tree. Parents are listed first and siblings in
execution order, so the descendants of an entry directly follow it. A function's body is listed under each
call, with that call's types. A weight is listed under its first consumer.
"""

from __future__ import annotations

from enum import StrEnum

import msgspec


class Kind(StrEnum):
    GRAPH = "g"
    FUNCTION = "f"
    """The definition of a function that no node calls."""
    DEFINITION = "d"
    """The definition of a function whose body is also listed under its calls."""
    BODY = "b"
    """A function's body under a call. It has the same key as the call."""
    GROUP = "m"
    RUN = "r"
    NODE = "n"
    FOLDED = "h"
    ENTERED = "e"
    """A node whose subgraphs or function body are listed. Its data flow is given only by `links`."""
    RESULT = "o"
    INPUT = "i"
    WEIGHT = "w"
    UNDEFINED = "u"


class Facts(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The searchable properties of an entry. Many entries share one Facts object."""

    note: str = ""
    """A node's operator, a group's class or a value's type."""
    label: str = ""
    """A group's short name. The name of its entry is the whole path."""
    dtype: str = ""
    dims: tuple[str, ...] | None = None
    elements: tuple[str, ...] | None = None
    attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()


class SearchIndex(msgspec.Struct):
    kinds: str = ""
    """One Kind for each entry. The next four lists also have one number for each entry."""
    depths: list[int] = []
    heads: list[int] = []
    """An entry's name is `texts[head] + texts[tail]`. A head of -1 means the parent's name."""
    tails: list[int] = []
    about: list[int] = []
    """Each entry's index in `facts`."""
    texts: list[str] = []
    facts: list[Facts] = []
    steps: dict[int, str] = {}
    """The last step of an entry's key, if that is not just `n:` or `v:` followed by the name."""
    reads: list[int] = []
    """For each node in order: its number of inputs, then how many entries before the node each input is."""
    hosts: list[int] = []
    """For each folded node in order: the offset from its entry to the entry of the drawn node that shows it.
    """
    links: list[int] = []
    """Pairs of entries (source, target) for data that crosses an entered node's border or fed a removed node.
    """
