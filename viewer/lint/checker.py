"""Reports what onnx.checker rejects. It stops at the first error, so each part is checked separately."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from functools import partial

import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, checker, shape_inference

from viewer.formats.onnx import Source
from viewer.formats.onnx.attributes import graph_protos
from viewer.formats.onnx.walk import messages
from viewer.ir import Graph, Model
from viewer.ir.expansion import expanded_sizes
from viewer.ir.tensor import LEFT_OUT
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.operators import schema_in_force
from viewer.lint.strict import infer_strictly
from viewer.ops.schemas import NEWEST

_LONGEST = 400
_NOISE = re.compile(
    r"\[\w+Error\]\s*|Inference error\(s\): |\(op_type:[^,)]*(, node name: .*?)?\): |\s*==> Context:.*",
    re.DOTALL,
)
_REWRITES = (
    (r".* has (input|output) size (\d+) not in range \[min=(\d+), max=\3\].*", r"It takes \3 \1(s), not \2."),
    (
        r".* has (input|output) size (\d+) not in range \[min=(\d+), max=2147483647\].*",
        r"It takes at least \3 \1(s), not \2.",
    ),
    (
        r".* has (input|output) size (\d+) not in range \[min=(\d+), max=(\d+)\].*",
        r"It takes \3 to \4 \1s, not \2.",
    ),
    (r".* has (input|output) size (\d+) not in allowed .*", r"It cannot have \2 \1s."),
    (
        r".*'s (input|output) (\d+) is marked single but has an empty string.*",
        r"Its \1 \2 is required, but empty.",
    ),
    (r"Unrecognized attribute: (.*) for operator .*", r'It has no attribute "\1" at this opset.'),
    (r"Required attribute '(.*)' is missing.*", r'It needs the attribute "\1".'),
    (
        r"Mismatched attribute type in '.* : (.*)'\. .* actual: 'UNDEFINED'.*",
        r'The attribute "\1" does not say what type it is.',
    ),
    (
        r"Mismatched attribute type in '.* : (.*)'\. Expected: '(\w+)', actual: '(\w+)'.*",
        r'The attribute "\1" must be \2, not \3.',
    ),
    (r"Field 'type' of 'attr' is required but missing.*", "An attribute does not say what type it is."),
    (r"Field '(\w+)' of '(\w+)' is required to be non-empty.*", r"The \2 has no \1."),
    (r"NodeProto .* has zero input and zero output.*", "It has neither inputs nor outputs."),
)
_REFUSALS = (checker.ValidationError, shape_inference.InferenceError, ValueError, RuntimeError, IndexError)
_NO_SCHEMA = "viewer.unchecked"
_BLANK_TENSOR = TensorProto(data_type=TensorProto.FLOAT, dims=[0])
_NODE_NAMED = re.compile(r"\(op_type:(\w+), node name: (.*?)\): ")
_MOST_STRINGS = 1 << 22


def plain_words(message: str) -> str:
    """Rewrite an error message from onnx in plain words and without the node's name."""
    text = " ".join(_NOISE.sub("", message).split())[:_LONGEST]
    for pattern, words in _REWRITES:
        if match := re.fullmatch(pattern, text):
            text = re.sub(r"\b1 (\w+)\(s\)", r"1 \1", match.expand(words)).replace("(s)", "s")
            break
    return text if text.endswith(".") else f"{text}."


def refusal(check: Callable[[], object]) -> str:
    """Run a check and return its error message, or "" if it passes."""
    try:
        check()
    except UnicodeError:
        return "It is refused, with a message that quotes text which is not UTF-8."
    except _REFUSALS as error:
        return str(error) or type(error).__name__
    return ""


def context(ir_version: int) -> checker.C.CheckerContext:
    made = checker.C.CheckerContext()
    made.ir_version = ir_version if 0 < ir_version <= onnx.IR_VERSION else onnx.IR_VERSION
    return made


def checker_findings(source: Source) -> Iterator[Finding]:
    yield from _header(source)
    for graph in source.model.graphs:
        yield from _graph(source, graph)
        yield from _nodes(source, graph)


def _header(source: Source) -> Iterator[Finding]:
    proto = source.proto
    if len({entry.key for entry in proto.metadata_props}) < len(proto.metadata_props):
        message = "The model's metadata has one key twice."
        yield found("invalid-model", message, severity="warning", fix="Keep one entry of each key.")
    if 0 < proto.ir_version < 3 and proto.opset_import:
        message = f"The model imports opsets, which IR version {proto.ir_version} does not have."
        yield found("ir-version", message, severity="warning")


def _graph(source: Source, graph: Graph) -> Iterator[Finding]:
    proto = source.graph_proto(graph)
    if not isinstance(proto, GraphProto):
        return
    holder = [graph.parent] if graph.parent else []
    if not proto.name:
        message = f"{'A nested' if holder else 'The'} graph has no name."
        yield found("invalid-model", message, *holder, severity="warning", fix="Give it any name.")
    if source.model.ir_version in (1, 2, 3):
        listed = {info.name for info in proto.input}
        if unlisted := [v for v in graph.values if v.initializer is not None and v.name not in listed]:
            message = "Before IR version 4, every initializer must also be an input, and these are not."
            yield found(
                "ir-version", message, *unlisted, severity="warning", fix="Set ir_version to 4 or more."
            )
    if graph.kind != "main":
        return
    by_name = {value.name: value for value in graph.values}
    checked = context(source.model.ir_version)
    for role, infos in (("input", proto.input), ("output", proto.output)):
        for info in infos:
            if problem := refusal(partial(checker.check_value_info, info, checked)):
                value = by_name.get(info.name)
                lacks = re.match(r"Field '(shape|type)' of", problem)
                message = (
                    f"An {role} declares no {lacks[1]}." if lacks else f"An {role}: {plain_words(problem)}"
                )
                is_mild = lacks and (role == "output" or lacks[1] == "shape")
                fix = "Declare its element type and rank. A size that varies can be a name."
                parts = [value] if value else []
                yield found(
                    "invalid-model", message, *parts, severity="warning" if is_mild else None, fix=fix
                )


def _nodes(source: Source, graph: Graph) -> Iterator[Finding]:
    checked, scope = context(source.model.ir_version), checker.C.LexicalScopeContext()
    opsets = {name: max(0, min(version, NEWEST)) for name, version in graph.opsets.items() if name.isascii()}
    checked.opset_imports = {"": 1, _NO_SCHEMA: 1, **opsets}
    for node in graph.nodes:
        proto = source.node_proto(node)
        if proto.domain == "ai.onnx":
            message = 'A node spells the standard domain "ai.onnx". ONNX Runtime accepts that.'
            yield found("invalid-model", message, node, severity="warning", fix="Leave its domain empty.")
        schema = schema_in_force(node, source.model)
        has_rules = schema is not None and not schema.deprecated
        if not has_rules or node in source.protos.irregular:
            proto = _without_contents(proto, node.domain if has_rules else _NO_SCHEMA)
        if problem := refusal(partial(checker.C.check_node, proto.SerializeToString(), checked, scope)):
            label = f"{node.op_type}-{schema.since_version}" if schema else quoted(node.op_type)
            yield found("invalid-node", f"{label}: {plain_words(problem)}", node)


def _without_contents(proto: NodeProto, domain: str) -> NodeProto:
    """Copy a node without its nested graphs and external data, which are checked elsewhere."""
    copy = NodeProto()
    copy.CopyFrom(proto)
    copy.domain = domain
    if domain == _NO_SCHEMA and proto.op_type:
        copy.op_type = "Unchecked"
    for attribute in copy.attribute:
        for body in graph_protos(attribute):
            body.CopyFrom(GraphProto(name="body"))
        for tensor in (attribute.t, *attribute.tensors):
            if tensor.data_location == TensorProto.EXTERNAL:
                tensor.CopyFrom(_BLANK_TENSOR)
        if attribute.HasField("sparse_tensor"):
            _blank_if_elsewhere(attribute.sparse_tensor)
    return copy


def _blank_if_elsewhere(sparse: onnx.SparseTensorProto) -> None:
    """Empty a sparse tensor whose data is external, so that the checker does not look for the file."""
    if sparse.values.data_location or sparse.indices.data_location:
        name, data_type = sparse.values.name, sparse.values.data_type
        sparse.ClearField("indices")
        sparse.values.CopyFrom(TensorProto(name=name, data_type=data_type, dims=[0]))


def full_check_findings(source: Source, *, with_shapes: bool) -> Iterator[Finding]:
    """Run onnx's full check on the whole model, to report a rejection that no other rule has explained."""
    model = _without_files(source.proto)
    if problem := refusal(partial(checker.check_model, model.SerializeToString())):
        yield found("invalid-model", plain_words(problem))
    elif with_shapes and not _has_blanks(source) and _is_expandable(source.model):
        # Later lines are consequences of the first. An error about external data only means that the weights
        # were not loaded.
        problem = refusal(partial(infer_strictly, model)).partition("\n")[0]
        if problem and "external" not in problem.lower():
            named = _NODE_NAMED.findall(problem)[-1:]
            nodes = [n for n in source.model.nodes if (n.op_type, _name(source.node_proto(n))) in named]
            yield found("strict-inference", plain_words(problem), *nodes)


def _is_expandable(model: Model) -> bool:
    """Tell whether the calls are few enough for onnx's inference, which visits a function at every call."""
    return expanded_sizes([model.main])[model.main] <= len(model.nodes) + model.room_for_calls


def _name(node: NodeProto) -> str:
    """Return the name under which a node will appear in onnx's error message."""
    return node.name or ascii(node.output[:1])


def _has_blanks(source: Source) -> bool:
    """Tell whether list attributes were left out. A copy without weights keeps only their lengths."""
    protos = source.protos.nodes
    return any(attribute.doc_string == LEFT_OUT for proto in protos for attribute in proto.attribute)


def _without_files(original: ModelProto) -> ModelProto:
    model = ModelProto()
    model.CopyFrom(original)
    strings_left = _MOST_STRINGS
    for message in messages(model):
        if isinstance(message, NodeProto) and not message.name:
            message.name = _name(message)
        elif isinstance(message, onnx.SparseTensorProto):
            _blank_if_elsewhere(message)
        elif isinstance(message, TensorProto) and message.data_location == TensorProto.EXTERNAL:
            _detach(message, max(strings_left, 1))
            strings_left -= len(message.string_data)
    return model


def _detach(tensor: TensorProto, most_strings: int) -> None:
    """Make the checker accept an external tensor without reading its file.

    The checker ignores a location that starts with #, but it requires strings to be stored inline.
    """
    tensor.ClearField("external_data")
    if tensor.data_type == TensorProto.STRING:
        tensor.ClearField("data_location")
        tensor.string_data.extend([b""] * min(math.prod(tensor.dims), most_strings))
    else:
        tensor.external_data.add(key="location", value="#elsewhere")
