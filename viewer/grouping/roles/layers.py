"""Recognises the parts of transformers and of convolutional networks from their wiring and weight shapes."""

from __future__ import annotations

from viewer.grouping.labels import is_embedding
from viewer.grouping.roles.attention import (
    CROSS,
    SELF,
    Attention,
    attention_kind,
    find_attentions,
    projections,
)
from viewer.grouping.roles.region import (
    ACTIVATIONS,
    ARITHMETIC,
    CONVOLUTIONS,
    HEAVY,
    NORMS,
    VIEWS,
    Region,
    activates,
    integers,
    is_depthwise,
    is_pointwise,
    widths,
    words,
)
from viewer.ir import Node, Value

_SUMS = words("Add Sum SkipLayerNormalization SkipSimplifiedLayerNormalization")
_GLOBAL_POOLS = words("GlobalAveragePool ReduceMean")
_LONGEST_GATE = 24
_GATES = words("HardSigmoid Sigmoid")
_ELEMENTWISE = VIEWS | ACTIVATIONS | ARITHMETIC | NORMS
_ON_SHORTCUT = VIEWS | NORMS | words("AveragePool MaxPool Pad Resize")


def transformer_part(region: Region) -> str:
    attentions = find_attentions(region)
    if not attentions:
        is_alone = not any(map(_changes_tokens, region.nodes))
        is_dense = CONVOLUTIONS.isdisjoint(node.onnx_type for node in region.heavy)
        return "feed-forward" if is_alone and is_dense and _is_feed_forward(region, region.heavy) else ""
    if len(attentions) > 2 or any(map(is_embedding, region.before([attentions[0].query]))):
        return ""
    own = {node for attention in attentions for node in _layers_of(region, attention)}
    rest = [node for node in region.heavy if node not in own]
    kinds = [attention_kind(region, attention) for attention in attentions]
    if not rest:
        return kinds[0] if len(kinds) == 1 else ""
    sums = [node for node in region.nodes if node.onnx_type in _SUMS and len(region.data(node)) > 1]
    if not (_is_feed_forward(region, rest) and any(_has_shortcut(region, node) for node in sums)):
        return ""
    if kinds == [SELF, CROSS]:
        return "transformer decoder layer"
    return "transformer layer" if len(kinds) == 1 else ""


def _changes_tokens(node: Node) -> bool:
    return node.onnx_type.endswith(("Pool", "Softmax")) or is_embedding(node)


def _layers_of(region: Region, attention: Attention) -> list[Node]:
    """List the products of an attention, the projections before them, and the output projection."""
    found = [*attention.nodes]
    for value in attention.operands:
        found += projections(region, value)
    reached = [attention.nodes[-1]]
    for step in reached:
        for reader in region.readers(step):
            if region.is_weighted(reader):
                return [*found, reader]
            if reader in region.inside and reader.onnx_type in VIEWS and reader not in reached:
                reached.append(reader)
    return found


def _feeding(region: Region, layer: Node) -> list[Node]:
    """List the nodes between a layer and the previous heavy nodes, and those heavy nodes."""
    reached = region.upstream(region.data(layer), lambda n: n in region.inside and n.onnx_type not in HEAVY)
    return [value.producer for value in reached if value.producer and value.producer in region.inside]


def _is_feed_forward(region: Region, layers: list[Node]) -> bool:
    """Match one or two dense layers that widen, an activation, and one that restores the width."""
    if len(layers) not in (2, 3) or not all(map(region.is_weighted, layers)):
        return False
    *widening, last = layers
    between, narrow = _feeding(region, last), widths(last)
    if narrow is None or narrow[0] <= narrow[1] or not set(between).issuperset(widening):
        return False
    if len({region.skip(region.data(node)[0], VIEWS) for node in widening}) > 1:
        return False
    # A gated layer may compute both of its halves in one product.
    is_wider = all(widths(n) in (narrow[::-1], (narrow[1], 2 * narrow[0])) for n in widening)
    return is_wider and any(map(activates, between))


def _has_shortcut(region: Region, total: Node) -> bool:
    """Tell whether one operand of a sum is computed from the other."""
    first, second = (region.skip(value, VIEWS) for value in region.data(total)[:2])
    inside = region.inside.__contains__
    return first in region.upstream([second], inside) or second in region.upstream([first], inside)


def residual_block(region: Region) -> str:
    """Match f(x) + x, where f has two or more layers. The shortcut may have one pointwise convolution."""
    last = region.nodes[-1].outputs[:1]
    if not region.inputs or not last or last[0] is None:
        return ""
    total = region.skip(last[0], _ELEMENTWISE).producer
    if total is None or total not in region.inside or total.onnx_type not in _SUMS:
        return ""
    operands = region.data(total)
    for main, shortcut in (operands, operands[::-1]) if len(operands) == 2 else ():
        # A dialect may add the projection's bias in a node of its own.
        start = region.skip(shortcut, _ON_SHORTCUT | {"Add"} if total.graph.dialect else _ON_SHORTCUT)
        projection = start.producer if start.producer in region.inside else None
        if projection is not None:
            if not (is_pointwise(projection) and region.is_weighted(projection)):
                continue
            start = region.skip(region.data(projection)[0], _ON_SHORTCUT)
        path = region.before([main])
        layers = [node for node in path if region.is_weighted(node) and _descends(region, node, start)]
        is_series = len(layers) > 1 and layers[0] in region.before(region.data(layers[-1]))
        if start.producer in region.inside or projection in path or not is_series:
            continue
        is_activated = any(activates(n) or region.folding.pairs.rectifies(n) for n in path)
        if is_activated and not find_attentions(region):
            return "inverted residual" if not projection and _is_inverted(region) else "residual block"
    return ""


def _descends(region: Region, node: Node, value: Value) -> bool:
    return value in region.upstream(region.data(node), region.inside.__contains__)


def inverted_bottleneck(region: Region) -> str:
    is_plain = len(region.inputs) == 1 and region.nodes[0] in region.heavy
    return "inverted bottleneck" if is_plain and _is_inverted(region) else ""


def _is_inverted(region: Region) -> bool:
    """Match a pointwise convolution that widens, a depthwise one, and a pointwise one that narrows."""
    gating = {node for start in region.nodes for node in excitation_from(region, start)}
    layers = [node for node in region.heavy if node not in gating]
    if len(layers) != 3 or not (is_pointwise(layers[0]) and is_pointwise(layers[2])):
        return False
    wide, narrow = widths(layers[0]), widths(layers[2])
    is_chain = layers[0] in _feeding(region, layers[1]) and layers[1] in _feeding(region, layers[2])
    is_wider = wide is not None and narrow is not None and wide[0] < wide[1] == narrow[0] > narrow[1]
    return is_chain and is_wider and is_depthwise(layers[1])


def squeeze_and_excitation(region: Region) -> str:
    nodes = set(excitation_from(region, region.nodes[0]))
    is_all = nodes and all(node in nodes or node.onnx_type in VIEWS for node in region.nodes)
    return "squeeze-and-excitation" if is_all else ""


def excitation_from(region: Region, pool: Node) -> list[Node]:
    """Match x * gate(dense(dense(mean(x)))), starting at the mean. Return the nodes, or none."""
    if pool.onnx_type not in _GLOBAL_POOLS or not region.data(pool):
        return []
    x, nodes = region.data(pool)[0], [pool]
    for node in nodes:
        for reader in region.readers(node):
            if reader not in region.inside or len(nodes) > _LONGEST_GATE:
                return []
            if reader.onnx_type == "Mul" and x in region.data(reader):
                layers = [step for step in nodes if step.onnx_type in HEAVY]
                gate = region.skip(node.outputs[0] or x, VIEWS).producer
                is_gated = gate is not None and gate.onnx_type in _GATES
                return [*nodes, reader] if is_gated and len(layers) == 2 else []
            if not (reader.onnx_type in _ELEMENTWISE or region.is_weighted(reader)):
                return []
            if reader not in nodes:
                nodes.append(reader)
    return []


def concatenating_block(region: Region) -> str:
    """Match the blocks that concatenate their branches between two pointwise convolutions."""
    joins = [node for node in region.nodes if node.onnx_type == "Concat"]
    layers = region.heavy
    if len(joins) != 1 or len(region.inputs) != 1 or len(layers) < 2:
        return ""
    if not (
        is_pointwise(layers[0]) and is_pointwise(layers[-1]) and joins[0] in _feeding(region, layers[-1])
    ):
        return ""
    branches = region.data(joins[0])
    pools = [value.producer for value in branches[1:] if value.producer]
    if len(layers) == 2 and len(pools) > 1 and all(_pools_in_place(region, p, branches) for p in pools):
        return "spatial pyramid pooling"
    return "CSP block" if _is_cross_stage(region, branches) else ""


def _pools_in_place(region: Region, node: Node, branches: list[Value]) -> bool:
    is_dense = all(stride == 1 for stride in integers(node, "strides"))
    return node.onnx_type == "MaxPool" and is_dense and set(branches).issuperset(region.data(node))


def _is_cross_stage(region: Region, branches: list[Value]) -> bool:
    """Tell whether a value is split in two, and only the second part goes through the convolutions."""
    cuts = [value.producer for value in branches if value.producer and value.producer in region.inside]
    cuts = [node for node in cuts if node.onnx_type in ("Slice", "Split")]
    parts = [value for value in branches if value.producer in cuts]
    if len(parts) != 2 or len(branches) < 3 or region.data(cuts[0]) != region.data(cuts[1]):
        return False
    computed = [value for value in branches if value not in parts]
    reached = region.upstream(computed, lambda node: node in region.inside and node not in cuts)
    has_layers = any(value.producer in region.heavy for value in reached)
    return has_layers and sum(part in reached for part in parts) == 1
