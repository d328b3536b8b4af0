"""The rows of the card "How to call it". static/js/usage/card.js draws them."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Topic = Literal["size", "layout", "normalisation", "output", "labels", "mean", "deviation", "audio", "image"]


class Fact(Struct, omit_defaults=True):
    """One statement. A share link stores those of files, so fields may be added but never changed."""

    topic: Topic
    label: str
    text: str
    source: str
    """What proves it: "graph", "metadata: KEY" or a file's name."""
    items: list[str] = []
    """All the labels, of which `text` has only the first few."""


class Facts(Struct):
    facts: list[Fact] = []
    notes: list[str] = []


class Card(Facts):
    advice: str = ""
    """If the sizes that are being tried fail, the nearest that work."""
    example: str = ""
    """The script, or else nothing, with the reason in `notes`."""
