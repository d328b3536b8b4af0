"""The responses of the `overview`, `bytes` and `tables` queries, for the page and `viewer info`.

None always means "unknown", never zero.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from viewer.formats.document import PartKind


class Uncounted(Struct):
    """Nodes or values that a total leaves out, all for the same reason."""

    reason: str
    """A phrase that follows a count: "whose sizes are not set"."""
    count: int
    """How many nodes or values."""
    operators: list[str]
    keys: list[str]
    """The keys of the first few nodes or values."""


class Total(Struct):
    value: int | None
    """None if anything could not be counted. `gaps` then says what."""
    at_least: int
    """The sum of what could be counted. It equals `value` when `gaps` is empty."""
    gaps: list[Uncounted]
    set_dims: list[str]
    """The symbols that need a size (`--dim`)."""
    set_shapes: list[str]
    """The inputs that need a whole shape (`--shape`), since an axis has no name."""
    notes: list[str]
    """The assumptions behind the total, as sentences."""


class OperatorRow(Struct):
    op_type: str
    domain: str
    """Empty for the standard domain."""
    opset: int | None
    """The version of the domain that the model imports."""
    version: int | None
    """The operator's version at that opset. None for a function, or where onnx has no schema."""
    is_function: bool
    count: int
    """The number of nodes in the main graph and its subgraphs."""
    in_functions: int
    """The number of nodes in function bodies, with each body counted once."""
    macs: int | None
    """The sum over all nodes that run, also in called functions. Zero for calls and control flow."""
    key: str
    """The key of the first node with this operator."""
    assumed_macs: int | None = None
    """The same sum as `macs`, at the assumed sizes."""


class AxisUse(Struct):
    name: str
    key: str
    axis: int | None
    """None if the rank is unknown."""
    is_input: bool


class DynamicAxis(Struct):
    name: str
    """Empty for the axes that have no name."""
    size: int | None
    """The size of the axis under the shape overrides."""
    uses: list[AxisUse]


class Precision(Struct):
    dtype: str
    tensors: int
    parameters: int
    bytes: int


class Assumed(Struct):
    """The cost at typical sizes, for the dims that were not given."""

    dims: dict[str, int]
    """The size of each dim, whether it was given or assumed."""
    chosen: list[str]
    """The names of the dims that were assumed."""
    macs: Total
    peak_activation_bytes: Total
    peak_key: str | None
    formula: str | None
    """The MACs in terms of the assumed dims, if that is short."""


class Phase(Struct):
    """One run of a decoder."""

    name: Literal["prefill", "decode"]
    new_tokens: int
    past_tokens: int
    dims: dict[str, int]
    input_values: dict[str, str]
    macs: Total
    peak_activation_bytes: Total


class KVCacheSize(Struct):
    bytes_per_token: int | None
    """For one sequence, and for self-attention only."""


class Overview(Struct):
    file_bytes: int
    """The size of the model file alone."""
    total_bytes: int
    """The size of the model file and the external data files that exist."""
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
    assumed: Assumed | None = None
    phases: list[Phase] = []
    kv_cache: KVCacheSize | None = None
    has_opsets: bool = True
    """False if the nodes are not ONNX operators."""


class Part(Struct, omit_defaults=True):
    """A share of the model's bytes. Its children, largest first, add up to it exactly."""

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
    """The bytes of the tree's leaves, by kind. They also add up to the root."""
    files: list[Part]
    """The files on disk, without children."""
    notes: list[str]


class NodeRow(Struct):
    """One node. A call, If, Loop or Scan includes its body, except in the `own_` fields."""

    key: str
    id: str
    name: str
    op_type: str
    domain: str
    module: str
    inside: str | None
    """The key of the node whose subgraph or function holds it."""
    dtype: str | None
    """The element type of the first output."""
    shape: str
    """The shape of the first output, as text."""
    parameters: int
    """A weight with several consumers counts only for the first, so that sums are right."""
    weight_bytes: int
    macs: int | None
    activation_bytes: int | None
    """The size of the node's outputs. Outputs that depend only on weights count as zero."""
    own_parameters: int = 0
    own_weight_bytes: int = 0
    own_macs: int | None = 0
    """The node's share of the model's MACs: for all iterations, and zero in a branch that is not counted."""


class WeightRow(Struct):
    key: str
    name: str
    """The stored name, such as `onnx::MatMul_864`."""
    label: str
    """A name derived from the consumer, such as `encoder.layer.0.attention.self.query: MatMul B`."""
    module: str
    kind: Literal["initializer", "constant", "attribute", "rest"]
    dtype: str | None
    shape: str
    parameters: int
    bytes: int | None
    readers: int
    reader_key: str | None
    """The key of the consumer that the weight is attributed to."""


class AssumedRows(Struct):
    dims: dict[str, int]
    """The sizes that were assumed."""
    nodes: dict[str, tuple[int | None, int | None, int | None]]
    """By key, the MACs, activation bytes and own MACs of the nodes whose figures the sizes change."""


class Tables(Struct):
    nodes: list[NodeRow]
    weights: list[WeightRow]
    notes: list[str]
    assumed: AssumedRows | None = None
    unlisted: NodeRow | None = None
    """A row for the weights that belong to no row of `nodes`, such as unused initializers."""
