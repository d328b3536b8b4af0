"""Find the model that an address names, or the models of a Hugging Face repository, by their names alone."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.formats import formats
from viewer.ir.text import bytes_text
from viewer.sources.remote import local_path
from viewer.sources.remote.addresses import HubPlace, hub_place
from viewer.sources.remote.errors import NotFoundError
from viewer.sources.remote.listing import list_files

_DATA_FILE = re.compile(r"(.+)[._]data(_\d+)?")
"""How exporters name external data: model.onnx.data, model.onnx_data, model.onnx_data_1."""
_MODELS_NAMED = 8


class Listed(NamedTuple):
    address: str
    path: str
    """The path inside the repository."""
    size: int
    """The bytes of the model, and of the data files that are named after it."""


def look_up(address: str, hosts: Sequence[str] | None = None) -> Path | list[Listed]:
    """Return the path that stands for a file's address, or the models of a repository or its folder."""
    place = hub_place(address := address.strip())
    if place is None:
        return local_path(address, hosts)
    if not place.is_folder:
        try:
            return local_path(address, hosts)
        except NotFoundError as error:
            return _folder_instead(place, hosts, error)
    if models := _models_in(place, hosts):
        return models
    suffixes = ", ".join(sorted(each.suffix for each in formats()))
    message = f"{place.address} holds no model file ({suffixes}). Look for an ONNX export of the model."
    raise ViewerError("unreadable", message)


def one_model_at(address: str) -> Path:
    """Return the path that stands for a file's address, or for the only model of a repository."""
    found = look_up(address)
    return found if isinstance(found, Path) else only_model(found)


def only_model(models: list[Listed]) -> Path:
    if models[1:]:
        raise ViewerError("usage", f"That address holds {len(models)} models. Name one of {_named(models)}.")
    return local_path(models[0].address)


def _folder_instead(place: HubPlace, hosts: Sequence[str] | None, absent: ViewerError) -> list[Listed]:
    """List the folder of this name, because hf:// does not say what a path is. Otherwise suggest a model."""
    models = []
    with suppress(ViewerError):
        models = _models_in(place._replace(file=""), hosts)
    if inside := [model for model in models if model.path.startswith(f"{place.file}/")]:
        return inside
    advice = f" Its models are {_named(models)}." if models else ""
    raise ViewerError(absent.code, absent.message + advice)


def _named(models: list[Listed]) -> str:
    more = f" and {len(models) - _MODELS_NAMED} more" if models[_MODELS_NAMED:] else ""
    return ", ".join(f"{each.address} ({bytes_text(each.size)})" for each in models[:_MODELS_NAMED]) + more


def _models_in(place: HubPlace, hosts: Sequence[str] | None) -> list[Listed]:
    files = list_files(place, hosts)
    data_suffixes = {each.suffix: each.data_suffix for each in formats()}
    sizes = {}
    for path, size in sorted(files.items()):
        stem, suffix = posixpath.splitext(path)
        if (data_suffix := data_suffixes.get(suffix.lower())) == "":
            sizes[path] = size
        elif data_suffix and stem + data_suffix in files:  # Alone, it is probably some other file.
            sizes[path] = size + files[stem + data_suffix]
    for path, size in files.items():
        if (data := _DATA_FILE.fullmatch(path)) and data[1] in sizes:
            sizes[data[1]] += size
    return [Listed(place._replace(file=path).address, path, size) for path, size in sizes.items()]
