"""The document of an OpenVINO IR model."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from viewer.errors import ViewerError
from viewer.formats.copies import Kept
from viewer.formats.document import ByteItem, Document, ModelFile, TensorBytes
from viewer.formats.openvino.copies import write_copy
from viewer.formats.openvino.dialect import OpenVinoDialect
from viewer.formats.openvino.fields import integer, runtime_info
from viewer.formats.openvino.graphs import Builder
from viewer.formats.openvino.weights import Weights
from viewer.formats.openvino.xml_tree import DamagedError, own_sizes, parse_net, read_text
from viewer.ir import Graph, Node, Tensor, Value
from viewer.sources.files import DataFile

_VERSIONS = (10, 11)
_VERSION_KEYS = ("OpenVINO Runtime", "Runtime_version", "MO_version")


@dataclass(eq=False, repr=False)
class OpenVinoDocument(Document):
    version: int
    content: DataFile
    weights: Weights
    owners: dict[int, Node | Value | Graph]
    """What each layer and graph became, by its element's place in the XML."""

    @property
    def format_title(self) -> str:
        return f"OpenVINO IR {self.version}"

    @property
    def data_locations(self) -> list[str]:
        is_used = self.data_file(self.weights.location) or self.missing_files
        return [self.weights.location] if is_used else []

    @property
    def missing_files(self) -> list[str]:
        return [each for each in self.weights.files.missing if each == self.weights.location]

    def data_file(self, location: str) -> DataFile | None:
        if location != self.weights.location or not self.weights.is_needed:
            return None
        return None if isinstance(file := self.weights.files.find(location), str) else file

    def tensor_bytes(self, tensor: Tensor) -> TensorBytes | None:
        return self.weights.raw_bytes(tensor)

    def tensor_strings(self, tensor: Tensor) -> list[str] | None:
        return self.weights.strings(tensor)

    def write_copy(self, path: Path, kept: Kept) -> None:
        write_copy(self, path, kept)

    def byte_map(self) -> Counter[ByteItem]:
        """Count the bytes of the XML. It is parsed again, because its tree is too large to keep."""
        net, items = parse_net(self.content), Counter[ByteItem]()
        rest = ByteItem(self.model.main, "structure", "nodes and names")
        found: dict[Element, ByteItem] = {}
        for place, element in enumerate(net.iter()):
            item = found.get(element, rest)
            if isinstance(owner := self.owners.get(place), Value):
                item = ByteItem(owner, "weight")
            elif owner:
                item = rest._replace(owner=owner)
            elif item.kind == "structure" and element.tag in ("rt_info", "meta_data"):
                item = ByteItem(item.owner, "metadata", "metadata and doc strings")
            elif item.kind == "structure" and element.tag == "data" and isinstance(item.owner, Node):
                item = ByteItem(item.owner, "attribute", "attributes")
            found.update(dict.fromkeys((element, *element), item))
        text = read_text(self.content)
        encoded = len(text.encode())
        for element, size in own_sizes(text, net):
            items[found[element]] += size * self.content.size // encoded  # The file may not be UTF-8.
        items[rest] += self.content.size - items.total()
        return +items


def load(file: ModelFile) -> OpenVinoDocument:
    name = file.content.path.name
    try:
        net = parse_net(file.content)
        if (version := integer(net.get("version"), "its IR version")) not in _VERSIONS:
            step = "Convert its source again with a current OpenVINO" if version < 10 else "Upgrade viewer"
            message = f"{name} is OpenVINO IR {version}, and only versions 10 and 11 can be read. {step}."
            raise ViewerError("unreadable", message)
        metadata = runtime_info(net, "meta_data") | runtime_info(net)
        writer = next(filter(None, map(metadata.get, _VERSION_KEYS)), "")
        weights = Weights(f"{file.content.path.stem}.bin", file.external, writer)
        builder = Builder(name, weights)
        model = builder.build(net)
    except DamagedError as error:
        message = f"{name} cannot be read as OpenVINO IR: {error}. Download or convert it again."
        raise ViewerError("unreadable", message) from None
    model.metadata = metadata
    model.producer_name, model.producer_version = "OpenVINO" if writer else "", writer.partition("-")[0]
    model.dialect = OpenVinoDialect(builder.links, builder.body_ports)
    owners = {place: builder.owners[each] for place, each in enumerate(net.iter()) if each in builder.owners}
    return OpenVinoDocument(file.path, file.size, file.member, model, version, file.content, weights, owners)
