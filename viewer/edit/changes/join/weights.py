"""Lets one draft read the weights of another from their files, without loading them."""

from __future__ import annotations

import secrets
from dataclasses import replace

from onnx import TensorProto

from viewer.edit.changes.change import refusal
from viewer.edit.draft import Draft
from viewer.edit.pieces import external_range, plain_range
from viewer.formats.onnx.walk import tensors_in
from viewer.ir.tensor import LEFT_OUT
from viewer.sources.files import DataFile


def share_weights(first: Draft, second: Draft) -> None:
    """Point the second draft's large tensors at locations that the first draft can resolve."""
    tensors, locations = second.source.tensors, dict[DataFile, str]()
    has_data_files = second.source.data_locations or (first.source.data_locations and not first.as_one_file)
    first.as_one_file = not has_data_files
    for tensor in [each for each in tensors_in(second.proto) if each.data_location == TensorProto.EXTERNAL]:
        if (problem := tensors.storage(tensor).problem) == LEFT_OUT:
            continue
        if problem:
            raise refusal(f"The weights of {second.original.path.name} are needed. {problem}")
        payload = tensors.payload(tensor)
        found = plain_range(tensors, payload) if payload else external_range(tensors, tensor)
        whole = None if found else second.whole(tensor)
        tensor.ClearField("external_data")
        if found:
            location = locations.setdefault(found.file, f"joined-{secrets.token_hex(8)}")
            for key, value in ("location", location), ("offset", found.offset), ("length", found.length):
                tensor.external_data.add(key=key, value=str(value))
        elif whole:  # Strings and varints have no layout that a data file could describe.
            tensor.ClearField("data_location")
            whole.ClearField("dims")
            tensor.MergeFrom(whole)
    shared = first.original.tensors.for_copy()
    shared.protos = first.original.tensors.protos
    shared.files = shared.files.with_files({location: file for file, location in locations.items()})
    first.original = replace(first.original, tensors=shared)
