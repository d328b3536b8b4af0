"""Weights in the page, each as a .npy file that the inspector offers."""

from __future__ import annotations

from functools import partial

from viewer.analysis.weights import weights
from viewer.errors import ViewerError
from viewer.export.one_file.shelf import Shelf
from viewer.model import Keys, Model
from viewer.reader import Source

_MOST_MEGABYTES = 100


def refuse_if_heavy(model: Model) -> None:
    megabytes = sum(weight.nbytes or 0 for weight in weights(model)) / 1e6
    if megabytes > _MOST_MEGABYTES:
        raise ViewerError(
            "too_large",
            f"A one-file page holds at most {_MOST_MEGABYTES} MB of weights, and this model has "
            f"{megabytes:,.0f} MB. Export it without weights, or share a link.",
        )


def shelve_tensors(source: Source, keys: Keys, wanted: list[str], shelf: Shelf) -> None:
    from viewer.analysis.tensors.desk import Desk
    from viewer.analysis.tensors.subject import stored_subject

    desk = Desk(partial(stored_subject, source, keys), "")
    for number, key in enumerate(wanted):
        asked = {"key": key, "part": "download"}
        try:
            while "progress" in (plan := desk.answer(asked)):
                pass
            shelf.put(f"npy-{number}", b"".join(desk.piece(asked, at) for at in range(plan["pieces"])))
            shelf.add("tensors", key, {"name": plan["name"], "chunk": f"npy-{number}"})
        except ViewerError as error:
            shelf.add("tensors", key, {"problem": error.message})
