"""Says what a group holds in a few words, such as `Conv 3x3 /2 + SiLU`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from viewer.grouping.group import Group
from viewer.grouping.labels import is_embedding
from viewer.grouping.patterns.wiring import beside, equals, operand, operands, producer_of, result
from viewer.grouping.qdq import float_uses
from viewer.grouping.roles.region import ARITHMETIC, HEAVY, VIEWS, Region, integers, is_depthwise, kernel
from viewer.ir import Node

LONGEST_SUMMARY = 34
_MOST_STEPS = 12
_SILENT = VIEWS | {"ConstantOfShape"}
_MOVES = frozenset({"Concat", "Gather", "Pad", "Slice", "Split"})


def summary_of(group: Group, region: Region) -> str:
    """List the steps of a short chain, joined by `+`. For anything else, count the main operators."""
    steps = dict(_steps(group, region))
    ordered = [node for node in region.nodes if node in steps]
    kinds = {node.op_type: node.onnx_type for node in region.nodes}
    if all(kinds.get(name, name) in ARITHMETIC for name in steps.values()):
        return _inventory([node.op_type for node in region.nodes], kinds)
    if len(ordered) <= _MOST_STEPS and all(_feeds(region, *pair) for pair in pairwise(ordered)):
        texts = [_detailed(node, steps[node]) for node in ordered]
        main = [text for node, text in zip(ordered, texts, strict=True) if _is_main(node.onnx_type)]
        if len(whole := _joined(texts)) <= LONGEST_SUMMARY:
            return whole
        if 0 < len(main) <= 2 and len(part := _joined(main) + ", …") <= LONGEST_SUMMARY:
            return part
    return _inventory([steps[node] for node in ordered], kinds)


def _is_main(operator: str) -> bool:
    return operator in HEAVY or operator.endswith(("Pool", "Softmax", "FT"))


def _steps(group: Group, region: Region) -> Iterator[tuple[Node, str]]:
    """Yield the last node and the name of each step. Reshapes, biases and scales are not steps."""
    if group.pattern:
        yield [node for node in group.nodes() if node in region.inside][-1], group.pattern
        return
    found: dict[Node, str] = {}
    for child in group.children:
        if isinstance(child, Group):
            found.update(_steps(child, region))
        elif child in region.inside and child.onnx_type not in _SILENT:
            if gate := _gated_activation(child):
                found.pop(gate[0], None)
                found[child] = gate[1]
            elif child.onnx_type not in ARITHMETIC or len(region.data(child)) > 1:
                found[child] = _operator_name(child)
    yield from found.items()


def _gated_activation(product: Node) -> tuple[Node, str] | None:
    """Match x * sigmoid(beta * x) or x * clip(x + 3, 0, 6), the latter being HardSwish up to a scale."""
    for x, factor in (operands(product), operands(product)[::-1]) if _is_binary(product, "Mul") else ():
        gate = producer_of(factor, "Clip", "Sigmoid")
        if gate and _is_relu6(gate) and beside(producer_of(operand(gate), "Add"), 3) is x:
            uses = float_uses(result(product) or x) if x else ()
            if len(uses) == 1 and uses[0].node.op_type == "Div" and equals(operand(uses[0].node, 1), 6):
                return gate, "HardSwish"
        if gate and gate.op_type == "Sigmoid" and x and beside(producer_of(operand(gate), "Mul"), 1) is x:
            return gate, "SiLU"
    return None


def _is_binary(node: Node, operator: str) -> bool:
    return node.op_type == operator and not node.graph.dialect and len(node.inputs) == 2


def _is_relu6(node: Node) -> bool:
    is_given = equals(operand(node, 1), 0) and equals(operand(node, 2), 6)
    return node.op_type == "Clip" and (is_given or (node.setting("min"), node.setting("max")) == (0, 6))


def _operator_name(node: Node) -> str:
    if node.graph.dialect:
        return node.op_type
    if _is_relu6(node):
        return "Relu6"
    if node.op_type == "BatchNormalization":
        return "BN"
    return "Embedding" if is_embedding(node) else node.op_type.replace("Normalization", "Norm")


def _detailed(node: Node, name: str) -> str:
    """Add the window and the stride of a convolution or a pooling."""
    if node.graph.dialect:
        return name  # Each format has its own attributes for them.
    if not (name.endswith("Pool") or "Conv" in name) or not (window := kernel(node)):
        return name
    strides = integers(node, "strides")
    text = "x".join(map(str, window)) if len(window) > 1 else f"k{window[0]}"
    if any(stride != 1 for stride in strides):
        shown = strides[:1] if len(set(strides)) == 1 else strides
        text += f" {'stride ' if name == 'ConvTranspose' else '/'}{'x'.join(map(str, shown))}"
    return f"{'DW' * is_depthwise(node)}{name} {text}"


def _feeds(region: Region, first: Node, second: Node) -> bool:
    reached = region.upstream(region.data(second), region.inside.__contains__)
    return any(value.producer is first for value in reached)


def _joined(texts: list[str]) -> str:
    for period in range(1, len(texts) // 2 + 1):
        if texts == texts[:period] * (count := len(texts) // period):
            unit = " + ".join(texts[:period])
            return f"{count} × ({unit})" if period > 1 else f"{count} × {unit}"
    return " + ".join(texts)


def _inventory(names: list[str], kinds: dict[str, str]) -> str:
    """Count the names. `kinds` gives the ONNX operator for a name of another format."""
    counts = Counter(names)

    def rank(name: str) -> tuple[bool, bool, int]:
        kind = kinds.get(name, name)
        return not _is_main(kind), kind in _MOVES | ARITHMETIC | _SILENT, -counts[name]

    ranked = sorted(counts, key=rank)
    texts = [f"{counts[name]} {name}" if counts[name] > 1 else name for name in ranked]
    shown = texts[:3]
    while len(shown) > 1 and len(", ".join(shown)) + 3 > LONGEST_SUMMARY:
        shown.pop()
    return ", ".join(shown) + ", …" * (len(shown) < len(texts))
