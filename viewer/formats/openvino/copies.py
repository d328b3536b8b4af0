"""Writes the shared copy of an OpenVINO IR model: new XML, and a .bin file with the kept constants."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, ElementTree

from viewer.errors import ViewerError
from viewer.formats.copies import Kept, is_blob, is_custom_setting, texts_of, write_overwritten
from viewer.formats.openvino import fields
from viewer.formats.openvino.xml_tree import parse_net
from viewer.ir import Tensor, Value
from viewer.sources.files import DataFile

if TYPE_CHECKING:
    from viewer.formats.openvino.document import OpenVinoDocument

_NAME_LISTS = ("names", "output_names")
_STANDARD = re.compile(r"opset\d+")


def write_copy(document: OpenVinoDocument, path: Path, kept: Kept) -> None:
    net, weights = parse_net(document.content), path.with_name(f"{path.stem}.bin")
    if weights == path:
        raise ViewerError("bad_name", f"{path.name} has the name of its own weights. End its name in .xml.")
    if kept.tensors is not None:
        if content := _remove_weights(document, net, set(kept.tensors)):
            weights.write_bytes(content)
    elif file := document.data_file(document.weights.location):
        _copy(file, weights)
    if kept.clean:
        _clean(net, kept.clean)
    elif kept.tensors is None:
        _copy(document.content, path)
        return
    try:
        ElementTree(net).write(path, "utf-8", xml_declaration=True)
    except RecursionError:
        message = f"The XML of {document.path.name} is nested too deeply to be copied. Convert it again."
        raise ViewerError("unreadable", message) from None


def _copy(file: DataFile, path: Path) -> None:
    with file.contents() as data:
        write_overwritten(data, (), path, Kept(None, None))


def _remove_weights(document: OpenVinoDocument, net: Element, kept: set[Tensor]) -> bytes:
    """Mark what is left out in the XML, and return the content of the new .bin file."""
    content = bytearray()
    for place, layer in enumerate(net.iter()):
        if layer.tag != "layer" or (data := layer.find("data")) is None:
            continue
        removed = layer.get(fields.LEFT_OUT_MARK, "").split()
        if isinstance(owner := document.owners.get(place), Value) and (tensor := owner.initializer):
            if raw := tensor in kept and document.tensor_bytes(tensor):
                data.attrib.update(offset=str(len(content)), size=str(raw.length))
                content += raw.source.read(raw.offset, raw.length)
            elif tensor.count:
                data.set("offset", "0")
                removed.append("data")
        elif layer.get("type") != "Parameter":
            is_standard = bool(_STANDARD.fullmatch(layer.get("version", "")))
            for attribute in [fields.attribute(*pair) for pair in data.items()]:
                has_blob = any(is_blob(text.encode()) for text in texts_of(attribute))
                if has_blob or not (is_standard or is_custom_setting(attribute)):
                    data.set(attribute.name, "")
                    removed.append(attribute.name)
        if removed:
            layer.set(fields.LEFT_OUT_MARK, " ".join(dict.fromkeys(removed)))
    return bytes(content)


def _clean(net: Element, clean: Callable[[str], str]) -> None:
    for element in net.iter():
        element.text, element.tail = (text and clean(text) for text in (element.text, element.tail))
        for key, text in element.items():
            is_list = key in _NAME_LISTS or (key == "value" and element.get("name") == "fused_names")
            names = fields.tensor_names(text) if is_list else [text]
            if (cleaned := [clean(name) for name in names]) != names:
                element.set(
                    key, ",".join(name.replace(",", "\\,") for name in cleaned) if is_list else cleaned[0]
                )
