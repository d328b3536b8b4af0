"""Adds the weights to standalone HTML, each as a .npy file that the inspector offers."""

from __future__ import annotations

from functools import partial

from viewer.errors import ViewerError
from viewer.export.standalone.chunks import ChunkStore
from viewer.formats.document import Document
from viewer.ir import Keys, Model
from viewer.ir.text import bytes_text
from viewer.settings import MEGABYTE, Settings
from viewer.tensors.weights import weights

_HEADER = 128
_NO_ROOM = "This tensor is too large for standalone HTML. Export again with VIEWER_PAGE_WEIGHTS_MB raised."


def check_weights_size(model: Model) -> None:
    size = sum(weight.nbytes or 0 for weight in weights(model))
    if size > (limit := Settings.from_environment().page_weights_mb) * MEGABYTE:
        raise ViewerError(
            "too_large",
            f"Standalone HTML holds at most {limit:,} MB of weights, and this model has "
            f"{bytes_text(size)}. Export it without weights, share a link, or raise VIEWER_PAGE_WEIGHTS_MB.",
        )


def add_tensors(source: Document, keys: Keys, wanted: list[str], chunk_store: ChunkStore) -> None:
    from viewer.tensors.service import TensorService
    from viewer.tensors.view import stored_view

    service = TensorService(partial(stored_view, source, keys), "")
    # The stored size was checked before, but a sparse tensor grows when it is made dense for download.
    room = Settings.from_environment().page_weights_mb * MEGABYTE
    for number, key in enumerate(wanted):
        asked = {"key": key, "part": "download"}
        try:
            while "progress" in (plan := service.answer(asked)):
                pass
            if plan["size"] > room + _HEADER:
                raise ViewerError("too_large", _NO_ROOM)
            room -= plan["size"] - _HEADER
            chunk_store.put(
                f"npy-{number}", b"".join(service.piece(asked, at) for at in range(plan["pieces"]))
            )
            chunk_store.add("tensors", key, {"name": plan["name"], "chunk": f"npy-{number}"})
        except ViewerError as error:
            chunk_store.add("tensors", key, {"problem": error.message})
