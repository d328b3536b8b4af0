"""The analyses of a model whose nodes are not ONNX operators, on a dialect made for these tests."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests.cost.costing import Answers
from tests.tensors.asking import Asker
from viewer.diagram.families import family_of
from viewer.export.info_text import info_text
from viewer.formats.document import Document, TensorBytes
from viewer.inspector.details import details
from viewer.ir import Dialect, Graph, Model, Node, Storage, Tensor, Use, Value, ValueType
from viewer.ir.dialect import OperandNames, Quantisation
from viewer.ops import input_names
from viewer.ops.docs import operator_doc
from viewer.shapes import refine_shapes

_MEANINGS = {
    "DENSE": ("MatMul",),
    "DENSE_RELU": ("MatMul", "Relu"),
    "WIDEN": ("Cast",),
    "LOGISTIC": ("Sigmoid",),
    "TIMES": ("Mul",),
    "TIMES_RELU": ("Mul", "Relu"),
    "PLUS": ("Add",),
    "MINUS": ("Sub",),
    "MEAN": ("ReduceMean",),
    "RSQRT": ("Sqrt", "Reciprocal"),
    "VIEW": ("Reshape",),
    "EITHER": ("If",),
    "REPEAT": ("Loop",),
}


class Toy(Dialect):
    def __init__(self):
        self.carried = {}

    def onnx_operators(self, node):
        return _MEANINGS.get(node.op_type, ())

    def operand_names(self, node):
        return OperandNames(["data", "kernel"] if "DENSE" in node.op_type else [])

    def weight_slots(self, node):
        return {"MatMul": [1], "Mul": [0, 1]}.get(node.onnx_type, [])

    def macs(self, node, dims):
        if node.onnx_type == "MatMul":
            return math.prod(dims(node.outputs[0])) * dims(node.input(0))[-1]
        return 0 if node.onnx_type else None

    def trip_count(self, node, dims):
        return int(node.name) if node.name.isdigit() else None

    def quantisation(self, value):
        return self.carried.get(value.name)

    def passes_weight(self, node):
        return node.op_type == "WIDEN"


class Held(bytes):
    def read(self, offset, length):
        return self[offset : offset + length]


@dataclass(eq=False)
class ToyDocument(Document):
    arrays: dict
    format_title = "Toy 3"

    def tensor_bytes(self, tensor):
        return TensorBytes(Held(self.arrays[tensor.name].tobytes()), 0, tensor.nbytes)

    def byte_map(self):
        return Counter()


class Builder:
    def __init__(self, shape=(2, 4)):
        self.model, self.arrays = Model(0, {}, [], [], [], dialect=Toy()), {}
        self.x = self.graph(shape)

    def graph(self, shape=(2, 4)):
        """Start a graph, and return its input."""
        graphs = self.model.graphs
        graphs.append(graph := Graph(len(graphs), f"g{len(graphs)}", "subgraph" if graphs else "main", {}))
        graph.inputs = [self._value(graph, is_input=True, declared=ValueType("tensor", "float32", shape))]
        return graph.inputs[0]

    def weight(self, name, array, graph=None):
        self.arrays[name] = array
        tensor = Tensor(name, array.dtype.name, array.shape, array.nbytes, Storage(), array.ravel().tolist)
        return self._value(graph or self.model.main, name, initializer=tensor)

    def node(self, op_type, *inputs, shape=(2, 4), name="", bodies=()):
        graph = inputs[0].graph
        result = self._value(graph, declared=ValueType("tensor", "float32", shape))
        node = Node(len(self.model.nodes), name, op_type, "toy", graph, [*inputs], [result], (), {})
        result.producer, node.subgraphs, graph.outputs = node, bodies, [result]
        for slot, value in enumerate(inputs):
            value.uses.append(Use(node, slot))
        for body in bodies:
            body.parent, body.parent_attribute = node, body.name
        for nodes in (self.model.nodes, graph.nodes, graph.sorted_nodes):
            nodes.append(node)
        return result

    def dense(self, x, columns, op_type="DENSE"):
        rows, taken = x.declared.shape
        kernel = self.weight(f"w{len(self.arrays)}", np.ones((columns, taken), "f"), x.graph)
        return self.node(op_type, x, kernel, shape=(rows, columns))

    def _value(self, graph, name="", **fields):
        values = self.model.values
        values.append(value := Value(len(values), name or f"t{len(values)}", graph, **fields))
        graph.values.append(value)
        return value

    def document(self):
        return ToyDocument(Path("m.toy"), 100, "", self.model, self.arrays)

    def answers(self):
        return Answers(self.document())


def test_a_node_has_the_colour_operands_and_cost_that_its_dialect_gives():
    built = Builder()
    kernel = built.node("WIDEN", built.weight("w", np.ones((3, 4), "e")), shape=(3, 4))
    node = built.node("DENSE_RELU", built.x, kernel, shape=(2, 3)).producer
    found = built.answers()
    assert (family_of(node), input_names(node)) == ("layer", ["data", "kernel"])
    assert found.structure.folding.hidden == {kernel.producer}
    assert (found.overview().macs.value, found.overview().parameters) == (2 * 3 * 4, 12)
    text = info_text(found.summary())
    assert "Toy 3" in text
    assert not any(word in text for word in ("IR version", "Opsets", "Version", "toy.DENSE"))


@pytest.mark.parametrize("op_type", ["Add", "MatMul", "Constant"])
def test_an_unknown_operator_is_not_the_onnx_operator_of_its_name(op_type):
    built = Builder()
    made = built.node(op_type, built.weight("w", np.ones((2, 4), "f")))
    built.node("TIMES", built.x, made)
    found, node = built.answers(), made.producer
    assert (family_of(node), operator_doc(node), input_names(node)) == ("custom", None, [""])
    assert found.overview().macs.value is None
    assert not found.structure.folding.hidden


@pytest.mark.parametrize(("width", "expected"), [(8, 8 * 3), (4, None)])
def test_a_batch_of_one_is_not_assumed_of_an_axis_that_holds_more(width, expected):
    built = Builder((None, 2, 4))
    built.dense(built.node("VIEW", built.x, shape=(None, width)), 3)
    assert built.answers().overview().assumed.macs.value == expected


def test_a_dynamic_dim_leaves_the_macs_unknown_and_suggests_no_override():
    built = Builder(("batch", 4))
    built.dense(built.x, 3)
    macs = built.answers().overview().macs
    assert (macs.value, macs.set_dims, macs.set_shapes) == (None, [], [])


@pytest.mark.parametrize(
    ("op_type", "trips", "columns", "expected"),
    [
        ("EITHER", "", [3, 5], 2 * 4 * 5),
        ("REPEAT", "7", [0, 3], 7 * 2 * 4 * 3),
        ("REPEAT", "", [0, 3], None),
        ("REPEAT", "", [0], 0),
        ("REPEAT", "7", [3, 3], None),
        ("Loop", "7", [3], None),
    ],
)
def test_the_macs_of_subgraphs(op_type, trips, columns, expected):
    built = Builder()
    bodies = [built.dense(built.graph(), count).graph for count in columns]
    built.node(op_type, built.x, name=trips, bodies=bodies)
    assert built.answers().overview().macs.value == expected


@pytest.mark.parametrize(("product", "patterns"), [("TIMES", ["SiLU"]), ("TIMES_RELU", [])])
def test_a_pattern_takes_no_node_with_a_fused_activation(product, patterns):
    built = Builder()
    x = built.dense(built.x, 4)
    built.dense(built.node(product, x, built.node("LOGISTIC", x)), 4)
    children = built.answers().structure.children(built.model.main)
    assert [child.pattern for child in children if not isinstance(child, Node)] == patterns


@pytest.mark.parametrize(("hidden", "role"), [(16, "feed-forward"), (2, "")])
def test_a_role_does_not_depend_on_how_a_weight_is_transposed(hidden, role):
    built = Builder()
    first = built.dense(built.node("LOGISTIC", built.x, name="/start/a"), hidden, "DENSE_RELU")
    last = built.dense(first, 4)
    built.node("LOGISTIC", last, name="/end/a")
    first.producer.name, last.producer.name = "/mlp/up", "/mlp/down"
    structure = built.answers().structure
    assert structure.captions.role(structure.parent(first.producer)) == role


@pytest.mark.parametrize(
    ("carried", "expected"),
    [
        (Quantisation([0.5], [1]), [[0, 0.5, 1], [1.5, 2, 2.5]]),
        (Quantisation([1, 2, 4], [0, 1, 0], 1), [[1, 2, 12], [4, 8, 24]]),
        (Quantisation([1, 2, 4], [0, 1, 0], 0), None),
    ],
)
def test_real_values_from_the_parameters_that_a_tensor_carries(carried, expected):
    built = Builder()
    built.node("DENSE", built.x, built.weight("w", np.arange(1, 7, dtype="i1").reshape(2, 3)))
    built.model.dialect.carried["w"] = carried
    ask = Asker(built.document())
    assert (ask()["real"] and ask.array(real="true").tolist()) == expected


def test_a_long_list_of_one_node_scopes_does_not_hide_the_blocks():
    built = Builder()
    x = built.node("LOGISTIC", built.x)
    for _ in range(8):
        x = built.node("TIMES", built.dense(built.dense(x, 8, "DENSE_RELU"), 4), x)
    for node in built.model.nodes:
        node.name = f"model/op_{node.index}/op"
    _, repeat = built.answers().structure.children(built.model.main)
    assert (repeat.kind, len(repeat.children)) == ("run", 8)


def test_the_inspector_shows_how_a_weight_is_stored():
    built = Builder()
    kernel = built.node("WIDEN", built.weight("w", np.ones((3, 4), "i1")), shape=(3, 4))
    built.node("DENSE_RELU", built.x, kernel, shape=(2, 3), name="layer")
    built.model.dialect.carried["w"] = Quantisation([0.5, 0.25, 2], [0, 0, 0], 0)
    found = built.answers()

    def shown(key):
        return str(details(found.source, refine_shapes(found.source), found.keys, found.structure, key))

    for text in ("like MatMul + Relu in ONNX", "kernel", "stored as int8; 3 scales along axis 0", "v:w"):
        assert text in shown("n:layer")
    assert "0.5, 0.25, 2" in shown("v:w")
    assert "Toy 3" in shown("")
    assert "opset" not in shown("") + shown("n:layer")


@pytest.mark.parametrize(("axis", "patterns"), [(1, ["LayerNorm"]), (0, [])])
def test_a_layer_norm_with_an_inverse_root(axis, patterns):
    built = Builder()
    axes, reduced = built.weight("axes", np.array([axis], "i")), (2, 1) if axis else (1, 4)
    centred = built.node("MINUS", built.x, built.node("MEAN", built.x, axes, shape=reduced))
    variance = built.node("MEAN", built.node("TIMES", centred, centred), axes, shape=reduced)
    root = built.node("RSQRT", built.node("PLUS", variance, built.weight("eps", np.array([1e-5], "f"))))
    built.dense(built.node("TIMES", centred, root), 4)
    children = built.answers().structure.children(built.model.main)
    assert [child.pattern for child in children if getattr(child, "pattern", "")] == patterns
