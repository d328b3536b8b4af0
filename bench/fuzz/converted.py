"""Fuzz the readers of .ort, OpenVINO IR and TFLite, and what is shown of the models that they accept."""

from __future__ import annotations

import re
import struct
from contextlib import suppress
from pathlib import Path
from random import Random

import onnx

from bench.formats import convert, residual_tflite
from bench.fuzz.mutations import LONGEST, as_bytes, as_text, changed_bytes, changed_text
from bench.tools import ROOT
from viewer.edit.shared_copy import opened_copy
from viewer.errors import ViewerError
from viewer.queries import cost, exports, viewing
from viewer.queries.session import Session
from viewer.tensors.stored import stored_elements

_HEADER = '<ir_version: 8, opset_import: ["": 17]>'
_SOURCES = (
    """convolution (float[N, 2, 4, 4] x) => (float[N, 2] y)
    <float[2, 2, 1, 1] w = {1, 2, 3, 4}, float[2, 2] m = {4, 3, 2, 1}> {
        a = Conv(x, w) b = Relu(a) c = ReduceMean<axes = [2, 3], keepdims = 0>(b) y = MatMul(c, m)
    }""",
    """branches (float[2] x, bool c) => (float[2] y) <float[2] w = {1, 2}> {
        y = If<then_branch = t () => (float[2] a) { a = Add(x, w) },
               else_branch = e () => (float[2] b) { b = Elu<alpha = 0.5>(x) }>(c)
    }""",
    """loop (float[2] x, int64 n, bool c) => (float[2] y) {
        y = Loop<body = b (int64 i, bool go, float[2] s) => (bool on, float[2] t) {
            on = Identity(go) t = Mul(s, x)
        }>(n, c, x)
    }""",
)
_MOST_INSPECTED = 8
_NUMBERS = (0, 1, 2, 3, 4, 5, 8, 64, 255, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFC, 0xFFFFFFFF)
_VALUES = ("", "0", "1", "2", "-1", "?", "1..", "1,", "9" * 30, "9" * 5000, "nan", "²", "u4", "string", "&e;")
_XML_VALUE = re.compile(r'(?<==")[^"]*(?=")|(?<=<dim>)[^<]*')
_XML_PART = re.compile(r"<(port|layer|input|output|dim|\w*port_map|\w*body)\b.*?</\1>|<[^<>]*/>", re.DOTALL)


class FlatBuffers:
    def __init__(self, suffix: str, folder: Path) -> None:
        self._path = folder / f"model{suffix}"

    def seeds(self) -> list[bytes]:
        suffix = self._path.suffix
        made = [residual_tflite(2, 2)] if suffix == ".tflite" else _conversions(self._path)
        shared = sorted((ROOT.parent / "shared/converted" / suffix[1:]).glob(f"*{suffix}"))
        return made + [path.read_bytes() for path in shared if path.stat().st_size <= LONGEST]

    def mutate(self, data: bytes, draw: Random) -> bytes:
        """Mostly overwrite a field in place, because moving bytes breaks every offset across them."""
        if len(data) < 16 or draw.random() < 0.1:
            return changed_bytes(data, draw)
        changed = bytearray(data)
        for _ in range(draw.choice((1, 1, 2, 4, 8))):
            code = draw.choice("BHII")
            width = struct.calcsize(code)
            at = draw.randrange(len(data) // width) * width
            (old,) = struct.unpack_from(f"<{code}", data, at)
            new = draw.choice((draw.choice(_NUMBERS), old + draw.choice((-4, -1, 1, 4)), draw.randrange(200)))
            struct.pack_into(f"<{code}", changed, at, new % (1 << 8 * width))
        return bytes(changed)

    def check(self, data: bytes) -> str:
        self._path.write_bytes(data)
        return _look_through(self._path)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)


class OpenVino:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "model.xml"
        self._path.with_suffix(".bin").write_bytes(bytes(range(256)))

    def seeds(self) -> list[bytes]:
        return _conversions(self._path.with_stem("seed"))

    def mutate(self, data: bytes, draw: Random) -> bytes:
        """Mostly keep the XML well formed: change a value, or drop or repeat an element."""
        text = as_text(data)
        for _ in range(draw.choice((1, 1, 2, 4))):
            values = list(_XML_VALUE.finditer(text))
            part = _XML_PART.search(text, draw.randint(0, len(text)))
            if not values or not part or draw.random() < 0.1:
                return as_bytes(changed_text(text, draw, ('<!DOCTYPE n [<!ENTITY e "e">]>', "<body>")))
            if draw.random() < 0.7:
                part, new = draw.choice(values), draw.choice((draw.choice(_VALUES), draw.choice(values)[0]))
            else:
                new = part[0] * draw.choice((0, 0, 2))
            text = text[: part.start()] + new + text[part.end() :]
        return as_bytes(text)

    def check(self, data: bytes) -> str:
        self._path.write_bytes(data)
        return _look_through(self._path)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)


def _conversions(target: Path) -> list[bytes]:
    found = []
    for text in _SOURCES:
        onnx.save(onnx.parser.parse_model(_HEADER + text), source := target.with_suffix(".onnx"))
        convert(source, target)
        found.append(target.read_bytes())
    return found


def _look_through(path: Path) -> str:
    session = Session(path, confine=True)
    try:
        document = session.document
    except ViewerError:
        return "refused"
    model, parts = document.model, document.byte_map()
    assert parts.total() == document.file_size, "The parts do not add up to the file."
    assert min(parts.values()) >= 0, "A part has a negative size."
    for query in (cost.byte_tree(), cost.overview(), cost.tables(), exports.model_json(), viewing.scene()):
        query.answer(session)
    for node in model.nodes[:_MOST_INSPECTED]:
        viewing.details(key=session.keys.of(node)).answer(session)
    for value in model.values[:_MOST_INSPECTED]:
        viewing.details(key=session.keys.of(value)).answer(session)
    for tensor in filter(None, (value.initializer for value in model.values)):
        with suppress(ViewerError):
            elements = stored_elements(document, tensor)
            list(elements.prepare())
            elements.read(0, min(tensor.count, 64))
    with suppress(ViewerError), opened_copy(document):
        pass
    return "opened"
