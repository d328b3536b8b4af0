"""Decides what the shared copy of a model in another format keeps, by the rules for ONNX."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from viewer.edit.local_paths import PATH_LEFT_OUT, LocalPaths, is_path
from viewer.edit.stack_traces import FRAME, TRACE_KEY
from viewer.edit.weights import MOST_SCALES, MOST_SIZES, PASSES_ON, SHAPE_INPUTS
from viewer.formats.copies import Kept, tensors_of
from viewer.ir import Model, Node, Tensor, Value

_SIZE_TYPES = ("int32", "int64")
_TAKE_FLOATS = ("Resize", "Upsample", "Range")
_ALSO_DECIDE = ("Transpose", "SpaceToDepth", "DepthToSpace", "ArgMax", "ArgMin")
"""Other formats give these as inputs what ONNX gives as attributes."""


def kept_of(model: Model, *, weights: bool, traces: bool) -> Kept:
    return Kept(None if weights else _kept_tensors(model), None if traces else text_cleaner(model))


def names_of(model: Model) -> list[str]:
    parts: list[Node | Value] = [*model.nodes, *model.values]
    return [part.name for part in parts]


def metadata_of(model: Model) -> Iterator[Mapping[str, str]]:
    """Yield the metadata of the graphs, nodes and values."""
    for parts in model.graphs, model.nodes, model.values:
        yield from (part.metadata for part in parts if part.metadata)


def text_cleaner(model: Model) -> Callable[[str], str]:
    """Return a function that removes traces and paths from any text of the model. Names stay distinct."""
    names = dict.fromkeys(names_of(model))
    if dialect := model.dialect:
        names |= dict.fromkeys(name for node in model.nodes for name in dialect.source_names(node))
    numbered = enumerate(filter(is_path, names), 1)
    known = {name: name for name in names} | {name: f"{PATH_LEFT_OUT[:-1]} {n})" for n, name in numbered}
    paths = LocalPaths(name for name in names if known[name] == name)
    for metadata in model.metadata, *metadata_of(model):
        known |= {text: "" for key, text in metadata.items() if TRACE_KEY.search(key) and text not in names}
    return cache(
        lambda text: known[text] if text in known else "" if FRAME.search(text) else paths.remove(text)
    )


def _kept_tensors(model: Model) -> list[Tensor]:
    operands = {value.initializer for value in _shape_operands(model)}

    def most(tensor: Tensor) -> int:
        return 1 if tensor not in operands else MOST_SIZES if tensor.dtype in _SIZE_TYPES else MOST_SCALES

    return [
        tensor
        for tensor in tensors_of(model)
        if 0 <= tensor.count <= most(tensor)
        and tensor.dtype != "string"
        and tensor.stored_count is None
        and not tensor.storage.problem
    ]


def _shape_operands(model: Model) -> set[Value]:
    """Find the values that determine shapes, by following the data flow backwards."""
    pending: list[Value | None] = []
    sources: defaultdict[Value | None, list[Value | None]] = defaultdict(list)
    for node in model.nodes:
        if not node.domain:
            operator, operands = node.op_type, node.inputs
            pending += map(node.input, SHAPE_INPUTS.get(operator, ()))
        elif dialect := model.dialect:
            # The slots are not those of ONNX, so the type tells a shape from data.
            operator, learned = next(iter(dialect.onnx_operators(node)), ""), dialect.weight_slots(node)
            operands = [each for slot, each in enumerate(node.inputs) if slot not in learned]
            if node.subgraphs:
                continue  # Its inputs are data for its bodies.
            if operator in SHAPE_INPUTS or operator in _ALSO_DECIDE:
                first = 0 if 0 in SHAPE_INPUTS.get(operator, ()) else 1
                pending += (
                    each
                    for each in node.inputs[first:]
                    if each in operands and (_is_integer(each) or operator in _TAKE_FLOATS)
                )
            if operator != "Cast":
                operands = list(filter(_is_integer, node.inputs))
        else:
            continue
        for output in node.outputs if operator in PASSES_ON else ():
            sources[output] += operands
    reached: set[Value] = set()
    while pending:
        if (value := pending.pop()) and value not in reached:
            reached.add(value)
            pending += sources.get(value, ())
    return reached


def _is_integer(value: Value | None) -> bool:
    typed = (value.initializer or value.declared) if value else None
    return typed is not None and typed.dtype in _SIZE_TYPES
