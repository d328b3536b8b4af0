"""The answers `overview`, `bytes` and `tables`, as the page and `viewer info` get them.

None is always "unknown", never zero.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class Uncounted(Struct):
    """Something that a total could not count."""

    reason: str
    """A phrase that follows a count: "whose sizes are not set"."""
    count: int
    """How many nodes or values."""
    operators: list[str]
    keys: list[str]
    """The first few of them."""


class Total(Struct):
    value: int | None
    """None when there are gaps."""
    at_least: int
    """What could be counted. The same as `value` when there is no gap."""
    gaps: list[Uncounted]
    set_dims: list[str]
    """The symbols that need a size (`--dim`)."""
    set_shapes: list[str]
    """The inputs that need a whole shape (`--shape`), since an axis has no name."""
    notes: list[str]
    """Assumptions that the figure rests on, as sentences."""


class OperatorRow(Struct):
    op_type: str
    domain: str
    """Empty for the standard one."""
    opset: int | None
    """The version of the domain that the model imports."""
    version: int | None
    """The operator's version at that opset. None for a function, or where onnx has no schema."""
    is_function: bool
    count: int
    """In the main graph and the graphs nested there."""
    in_functions: int
    """In function bodies, each body taken once."""
    macs: int | None
    """Of all that run, those in called functions included. Zero for calls and control flow."""
    key: str
    """The first of them."""


class AxisUse(Struct):
    name: str
    key: str
    axis: int | None
    """None when even the rank is open."""
    is_input: bool


class DynamicAxis(Struct):
    name: str
    """Empty for the axes that have no name."""
    size: int | None
    """What it comes to with the sizes tried."""
    uses: list[AxisUse]


class Precision(Struct):
    dtype: str
    tensors: int
    parameters: int
    bytes: int


class Overview(Struct):
    file_bytes: int
    """The model's own file."""
    total_bytes: int
    """With the external data files that are there."""
    nodes: int
    parameters: int
    generated_parameters: int
    weight_bytes: int
    precisions: list[Precision]
    operators: list[OperatorRow]
    dynamic_axes: list[DynamicAxis]
    macs: Total
    peak_activation_bytes: Total
    peak_key: str | None
    """The node during which the peak is reached."""


PartKind = Literal["file", "module", "weight", "constant", "attribute", "structure", "metadata", "other"]


class Part(Struct, omit_defaults=True):
    """A stretch of bytes. Its children, largest first, add up to it exactly."""

    name: str
    kind: PartKind
    bytes: int
    key: str | None = None
    """Where it is in the graph: a group, value, node or function."""
    detail: str = ""
    """A tensor's stored name and type, a module's class, or what the bytes are."""
    children: list[Part] = []


class Bytes(Struct):
    root: Part
    by_kind: dict[str, int]
    """The leaves' bytes. These add up to the root as well."""
    files: list[Part]
    """The files on disk, without children."""
    notes: list[str]


class NodeRow(Struct):
    """A call, If, Loop or Scan includes what is inside it: sum only rows with the same `inside`."""

    key: str
    id: str
    name: str
    op_type: str
    domain: str
    module: str
    inside: str | None
    """The key of the node whose subgraph or function holds it."""
    dtype: str | None
    """Of its first output."""
    shape: str
    """Of its first output, as text."""
    parameters: int
    """A weight with several readers goes to the first, so that sums are right."""
    weight_bytes: int
    macs: int | None
    activation_bytes: int | None
    """Of its own outputs. Zero for those that follow from weights alone."""


class WeightRow(Struct):
    key: str
    name: str
    """As stored: `onnx::MatMul_864`."""
    label: str
    """By its reader: `encoder.layer.0.attention.self.query: MatMul B`."""
    module: str
    kind: Literal["initializer", "constant", "attribute"]
    dtype: str | None
    shape: str
    parameters: int
    bytes: int | None
    readers: int
    reader_key: str | None
    """The node that it is counted to."""


class Tables(Struct):
    nodes: list[NodeRow]
    weights: list[WeightRow]
    notes: list[str]
