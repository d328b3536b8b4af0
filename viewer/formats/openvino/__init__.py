"""OpenVINO IR 10 and 11: a graph in an .xml file, and its weights in a .bin file of the same name.

This package never imports openvino.
"""

from __future__ import annotations

import re

from viewer.formats.document import Document, Format, ModelFile
from viewer.sources.sniff import head_text

_PROLOG = r"(?:[\s\ufeff]++|<\?(?>.*?\?>)|<!--(?>.*?-->))*+"
# A comment may be longer than the head. The parser then finds out what follows it.
_START = re.compile(_PROLOG + r"(?:<net[\s>/]|<!DOCTYPE\s+net\b|<!--)", re.DOTALL)


def _accepts(kind: str, head: bytes) -> bool:
    return b"<" in head and bool(_START.match(head_text(head) or ""))


def _parse(file: ModelFile) -> Document:
    from viewer.formats.openvino.document import load

    return load(file)


FORMAT = Format(".xml", _accepts, _parse, has_common_suffix=True, data_suffix=".bin")
