"""Break a model's size down into a tree of modules and tensors that adds up to the size of its files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from viewer.cost.answers import Bytes, Part
from viewer.cost.consumers import Consumers
from viewer.formats.document import ByteItem, Document
from viewer.formats.onnx import Source
from viewer.formats.onnx.byte_map import attribute_item
from viewer.grouping import Group, Structure
from viewer.ir import Graph, Keys, Node, Tensor, Value
from viewer.ir.collector import collector_paused
from viewer.ir.constants import constant_tensor
from viewer.ir.tensor import LEFT_OUT
from viewer.ir.text import bytes_text, shape_text
from viewer.sources.files import DataFile

_SMALL_CONSTANT = 256
"""Constants of fewer bytes are summed in each module: exports have thousands, for axes and shapes."""
_DEEPEST = 48
"""The most levels in the tree. JSON parsers are recursive, so they fail on very deep nesting."""

Holder = Group | Graph
OwnedTensor = tuple[Tensor, Value | Node, str]
"""A tensor, its owner (an initializer's value, or a node), and the name of that node's attribute."""


def byte_tree(source: Document, keys: Keys, structure: Structure) -> Bytes:
    with collector_paused():
        files = data_files(source)
        items, notes = _items(source, files)
        tree = _ByteTreeBuilder(source, keys, structure)
        for item, size in items.items():
            if size:
                tree.add(item, size)
        root = tree.finish()
    on_disk = [Part(source.path.name, "file", source.file_size)]
    on_disk += [Part(file.path.name, "file", file.size) for file in files if not file.unpacked]
    return Bytes(root, dict(tree.by_kind.most_common()), on_disk, notes)


def _items(source: Document, files: dict[DataFile, list[OwnedTensor]]) -> tuple[Counter[ByteItem], list[str]]:
    main, notes = source.model.main, []
    items = source.byte_map()
    if isinstance(source, Source) and source.encoding == "text":
        notes.append("This file is text. Its parts have the sizes that they would have in a binary file.")
    if source.member:
        notes.append("This file is an archive. Its parts have their unpacked sizes.")
    contents = items.total() + sum(file.size for file in files if file.unpacked)
    if contents < source.file_size:
        name = "the rest of the archive" if source.member else "text notation"
        items[ByteItem(main, "other", name)] += source.file_size - contents
    elif contents > source.file_size:
        notes.append(f"They come to {bytes_text(contents)}, in a file of {bytes_text(source.file_size)}.")
    for file, tensors in files.items():
        shares = list(shares_of(file, tensors))
        for owned, size in shares:
            items[_tensor_item(owned)] += size
        unused = file.size - sum(size for _, size in shares)
        items[ByteItem(main, "other", f"padding and unused data in {file.path.name}")] += unused
    return items, notes + _absent(source, items)


def _absent(source: Document, items: Counter[ByteItem]) -> list[str]:
    """Add the weights that a stripped copy leaves out, to show the original's size.

    Return notes on absent data.
    """
    missing = left_out = 0
    for owned in owned_tensors(source):
        storage, size = owned[0].storage, owned[0].nbytes or 0
        if storage.problem == LEFT_OUT:
            items[_tensor_item(owned)] += size
            left_out += size
        elif storage.kind == "external" and storage.problem:
            missing += size
    notes = []
    if left_out:
        notes.append(f"{bytes_text(left_out)} of weights are left out of this copy, but shown at their size.")
    if missing:
        notes.append(f"{bytes_text(missing)} of external data is missing or cut short, and is not shown.")
    return notes


def _tensor_item(owned: OwnedTensor) -> ByteItem:
    tensor, owner, attribute = owned
    return (
        ByteItem(owner, "weight")
        if isinstance(owner, Value)
        else attribute_item(owner, attribute, tensor.nbytes or 0)
    )


class _ByteTreeBuilder:
    def __init__(self, source: Document, keys: Keys, structure: Structure) -> None:
        self._keys, self._structure, self._readers = keys, structure, Consumers(structure)
        self._root = Part(source.path.name, "file", 0, "")
        self._branches: dict[Holder, tuple[Part, int]] = {source.model.main: (self._root, 0)}
        self._main, self._made = source.model.main, [self._root]
        self._sums: dict[tuple[int, str, str], Part] = {}
        self.by_kind: Counter[str] = Counter()

    def add(self, item: ByteItem, size: int) -> None:
        owner, kind, name, is_own = item
        self.by_kind[kind] += size
        value = owner if isinstance(owner, Value) else None
        if isinstance(owner, Node) and kind == "constant":
            value = next(filter(None, owner.outputs), None)
            if value is None or size < _SMALL_CONSTANT:
                value, name = None, "small constants"
        use = self._readers.reader(value)
        branch = self._branch(self._holder(use.node if use else owner))
        if value is not None:
            tensor = constant_tensor(value, defaults="always", any_domain=True)
            detail = f"{value.name} {tensor.dtype}{shape_text(tensor.shape)}" if tensor else value.name
            branch.children.append(Part(self._readers.label(value), kind, size, self._keys.of(value), detail))
        elif is_own and isinstance(owner, Node):
            label = self._readers.placed(owner, f"{owner.op_type} {name}")
            branch.children.append(Part(label, kind, size, self._keys.of(owner), "attribute"))
        elif summed := self._sums.get((id(branch), kind, name)):
            summed.bytes += size
        else:
            self._sums[id(branch), kind, name] = summed = Part(name, kind, size, branch.key or None)
            branch.children.append(summed)

    def finish(self) -> Part:
        for part in reversed(self._made):
            part.children.sort(key=lambda child: -child.bytes)
            part.bytes = sum(child.bytes for child in part.children)
        return self._root

    def _holder(self, part: Value | Node | Graph) -> Holder:
        if isinstance(part, Node):
            return self._structure.parent(part) or part.graph
        return part.graph if isinstance(part, Value) else part

    def _branch(self, holder: Holder) -> Part:
        way = []
        while holder not in self._branches:
            way.append(holder)
            if isinstance(holder, Group):
                holder = holder.parent or holder.graph
            elif holder.parent is not None:
                holder = self._holder(holder.parent)
            else:
                holder = self._main
        branch, depth = self._branches[holder]
        for inner in reversed(way):
            if depth < _DEEPEST and not (isinstance(inner, Group) and inner.kind == "pattern"):
                child = self._new_branch(inner)
                branch.children.append(child)
                self._made.append(child)
                branch, depth = child, depth + 1
            self._branches[inner] = branch, depth
        return branch

    def _new_branch(self, holder: Holder) -> Part:
        if isinstance(holder, Group):
            name = self._structure.captions.name(holder)
            return Part(name, "module", 0, self._structure.key(holder), holder.class_name)
        key = self._keys.of(holder)
        if (node := holder.parent) is None:
            return Part(holder.name, "module", 0, key, holder.kind)
        return Part(f"{node.name or node.op_type} {holder.parent_attribute}", "module", 0, key, "subgraph")


def owned_tensors(source: Document) -> Iterator[OwnedTensor]:
    """Yield every tensor that may be stored outside the model file."""
    for value in source.model.values:
        if value.initializer is not None:
            yield value.initializer, value, ""
    for node in source.model.nodes:
        if not isinstance(source, Source) or node in source.protos.irregular:
            for attribute in node.attributes:
                held = attribute.value if attribute.type.endswith("tensors") else [attribute.value]
                yield from ((each, node, attribute.name) for each in held or () if isinstance(each, Tensor))


def data_files(source: Document) -> dict[DataFile, list[OwnedTensor]]:
    """Return the external data files that exist, each with its tensors sorted by offset."""
    files: dict[DataFile, list[OwnedTensor]] = {}
    for owned in owned_tensors(source):
        if (storage := owned[0].storage).kind == "external" and (file := source.data_file(storage.location)):
            files.setdefault(file, []).append(owned)
    for tensors in files.values():
        tensors.sort(key=lambda owned: owned[0].storage.offset or 0)
    return files


def shares_of(file: DataFile, tensors: list[OwnedTensor]) -> Iterator[tuple[OwnedTensor, int]]:
    """Yield each tensor's byte count. Shared bytes count for the first tensor, and missing bytes for none."""
    reached = 0
    for owned in tensors:
        offset, length = owned[0].storage.offset or 0, owned[0].storage.length or 0
        start, end = max(offset, reached), min(offset + length, file.size)
        if end > start:
            reached = end
            yield owned, end - start
