"""Fuzz the scan and the reader with model files in every form."""

from __future__ import annotations

import gzip
import io
import sys
import tarfile
import zipfile
from pathlib import Path
from random import Random

from google.protobuf import json_format, text_format
from onnx import ModelProto, SequenceProto, printer

from bench.fuzz import scan
from bench.fuzz.encodings import changed_message
from bench.fuzz.mutations import as_bytes, as_text, changed_bytes, changed_text
from viewer.cost.byte_tree import byte_tree
from viewer.errors import ViewerError
from viewer.formats.onnx import Source, read
from viewer.grouping import Structure
from viewer.ir import Keys
from viewer.samples import SMALL_SAMPLES
from viewer.samples.build import build_sample

_WORDS = (*"{}[]<>(),:=", "null", "1e999", "9" * 30, "-1", "nan", "\\x", "\\ud800", "```", "float[2]", "g {")


class Reader:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "model.onnx"

    def seeds(self) -> list[bytes]:
        tensors, models = scan.tensors(), scan.models()
        samples = [ModelProto.FromString(build_sample(name)) for name in SMALL_SAMPLES if name != "conv"]
        lone = [*tensors, samples[0].graph, SequenceProto(name="s", elem_type=1, tensor_values=tensors)]
        forms = (text_format.MessageToString, json_format.MessageToJson, printer.to_text)
        texts = [form(model).encode() for form in forms for model in samples[:2]]
        binary = [each.SerializeToString() for each in (*models, *samples, *lone)]
        return [*binary, *texts, *_archives(binary[0])]

    def mutate(self, data: bytes, draw: Random) -> bytes:
        if data.startswith(b"\x08"):
            for _ in range(draw.choice((1, 1, 2, 4))):
                data = changed_message(data, ModelProto.DESCRIPTOR, draw)
            return data
        if data.isascii() and b"\0" not in data:
            return as_bytes(changed_text(as_text(data), draw, _WORDS))
        return changed_bytes(data, draw)

    def check(self, data: bytes) -> str:
        self._path.write_bytes(data)
        with scan.leaving_out_above(scan.SMALL):
            scan.check_scan(data)
            try:
                source = read(self._path, confine=True)
            except ViewerError:
                return "refused"
            seen = _look_through(source)
        with scan.leaving_out_above(sys.maxsize):
            try:
                whole = read(self._path, confine=True)
            except ViewerError:
                # Damage inside a payload shows only when that is read.
                return "opened"
        assert seen == _look_through(whole), "Skipping the weights changes what is shown."
        return "opened"

    def close(self) -> None:
        self._path.unlink(missing_ok=True)


def _look_through(source: Source) -> list[str]:
    """Force every lazy field to be decoded, and return what is shown of each tensor."""
    keys = Keys(source.model)
    byte_tree(source, keys, Structure(source.model, keys))
    for node in source.model.nodes:
        list(node.attributes)
        dict(node.metadata)
    tensors = source.tensors.protos
    # They are listed as they are decoded, and an attribute that lost its payload is decoded sooner.
    return sorted(repr((each.name, each.dtype, each.shape, each.nbytes, each.elements())) for each in tensors)


def _archives(model: bytes) -> list[bytes]:
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a/model.onnx"), model, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo("a/w"), b"data")
    with tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w") as tar:
        member = tarfile.TarInfo("model.onnx")
        member.size = len(model)
        tar.addfile(member, io.BytesIO(model))
    tape = tarred.getvalue()[:2048]
    return [zipped.getvalue(), tape, gzip.compress(tape, mtime=0), gzip.compress(model, mtime=0)]
