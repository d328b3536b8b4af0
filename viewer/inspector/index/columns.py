"""The index as it is sent. `static/js/find/model_index.js` reads it.

An entry is a graph, group, node or value. Entries form a tree and are listed parents first, siblings
in execution order, so all that lies inside one is the stretch that follows it. A function's body is
listed under each call, with that call's types. A weight is listed under its first reader.
"""

from __future__ import annotations

from enum import StrEnum

import msgspec


class Kind(StrEnum):
    GRAPH = "g"
    FUNCTION = "f"
    """A function seen from no call, which nothing else calls either."""
    DEFINITION = "d"
    """A function seen from no call, whose body is also listed under its calls."""
    BODY = "b"
    """A function's body under a call, whose key it shares."""
    GROUP = "m"
    RUN = "r"
    NODE = "n"
    FOLDED = "h"
    ENTERED = "e"
    """A node whose inside is listed. Data passes it by the links only."""
    RESULT = "o"
    INPUT = "i"
    WEIGHT = "w"
    UNDEFINED = "u"


class Facts(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What many entries have in common."""

    note: str = ""
    """A node's operator, a group's class or a value's type."""
    label: str = ""
    """A group's short name; its entry's name is the whole path."""
    dtype: str = ""
    dims: tuple[str, ...] | None = None
    elements: tuple[str, ...] | None = None
    attributes: tuple[tuple[str, tuple[str, ...]], ...] = ()


class SearchIndex(msgspec.Struct):
    kinds: str = ""
    """One Kind for each entry. The next four have one number for each."""
    depths: list[int] = []
    heads: list[int] = []
    """A name is two texts joined. A head of -1 stands for the parent's name."""
    tails: list[int] = []
    about: list[int] = []
    """Positions in `facts`."""
    texts: list[str] = []
    facts: list[Facts] = []
    steps: dict[int, str] = {}
    """The last step of each key that is not just `n:` or `v:` and the name."""
    reads: list[int] = []
    """For each node in turn, how many inputs it has, then how many entries back each one is."""
    hosts: list[int] = []
    """For each folded node in turn, how many entries on the node is that stands for it."""
    links: list[int] = []
    """Pairs of entries, source first, by which data crosses entered nodes' borders or left removed ones."""
