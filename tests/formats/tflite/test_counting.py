"""MACs and parameters of TFLite models, also through subgraphs."""

import numpy as np
import onnx
import pytest

from tests.cost.costing import Answers
from tests.formats.tflite.build import NHWC, File, from_onnx, interpreter, schema
from tests.formats.tflite.test_real_files import assert_equals_litert
from tests.models import real_model
from viewer.errors import ViewerError
from viewer.formats.registry import open_document


@pytest.fixture
def read(tmp_path):
    return lambda file: open_document(file.save(tmp_path / "m.tflite"))


def macs(document):
    return Answers(document).overview().macs.value


def test_resnet18_costs_what_its_source_does(tmp_path):
    proto = onnx.load(real_model("resnet18"), load_external_data=False)
    for dim, size in zip(proto.graph.input[0].type.tensor_type.shape.dim, (1, 3, 224, 224), strict=True):
        dim.dim_value = size
    chance = np.random.default_rng(0)
    for tensor in proto.graph.initializer:
        tensor.CopyFrom(onnx.numpy_helper.from_array(chance.random(tuple(tensor.dims), "f"), tensor.name))
    onnx.save(proto, tmp_path / "m.onnx")
    document = open_document(from_onnx(proto, tmp_path / "m.tflite"))
    found, source = Answers(document).overview(), Answers(open_document(tmp_path / "m.onnx")).overview()
    assert found.macs.value == source.macs.value == 1_814_073_344
    assert found.parameters == source.parameters
    main, dialect = document.model.main, document.model.dialect
    assert dialect.value_axes(main.inputs[0]) == tuple(np.argsort(NHWC))
    assert dialect.value_axes(main.outputs[0]) is None
    assert main.nodes[1].name == "model/tf.conv_2d_1/Conv_2D"
    assert_equals_litert(document.path)


LSTM = [[2, 5, 3], *[[4, 3]] * 4, *[[4, 4]] * 4, [4], None, None, *[[4]] * 4]


@pytest.mark.parametrize(
    ("kind", "inputs", "output", "options", "expected"),
    [
        ("CONV_2D", [[1, 8, 8, 6], [4, 3, 3, 3]], [1, 6, 6, 4], None, 6 * 6 * 4 * 3 * 9),
        ("DEPTHWISE_CONV_2D", [[1, 8, 8, 3], [1, 3, 3, 6]], [1, 6, 6, 6], None, 6 * 6 * 6 * 9),
        ("CONV_3D", [[1, 3, 3, 3, 5], [2, 2, 2, 5, 7]], [1, 2, 2, 2, 7], None, 8 * 7 * 5 * 8),
        ("TRANSPOSE_CONV", [[4], [5, 2, 2, 3], [1, 4, 4, 3]], [1, 8, 8, 5], None, 48 * 5 * 4),
        ("FULLY_CONNECTED", [[2, 3, 4], [5, 12], None], [2, 5], None, 10 * 12),
        ("BATCH_MATMUL", [[2, 3, 4], [2, 3, 5]], [2, 4, 5], schema.BatchMatMulOptionsT(adjX=True), 40 * 3),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", LSTM, [2, 5, 4], None, 5 * 2 * 4 * 4 * (3 + 4)),
        ("RNN", [[2, 3], [4, 3], [4, 4], [4], [2, 4]], [2, 4], None, 2 * 4 * (3 + 4)),
        ("SOFTMAX", [[2, 3]], [2, 3], None, 0),
        ("FlexErf", [[2, 3]], [2, 3], None, 0),
        ("FlexConv2D", [[2, 3]], [2, 3], None, None),
        ("LSH_PROJECTION", [[2, 3]], [2], None, None),
        ("CONV_2D", [[1, 8, 8, 6]], [1, 6, 6, 4], None, None),
    ],
)
def test_macs_of_an_operator(read, kind, inputs, output, options, expected):
    file = File()
    given = [file.main.input(f"x{at}", shape) if shape else -1 for at, shape in enumerate(inputs)]
    file.main.output(file.main.operator(kind, given, file.main.tensor("y", output), options))
    assert macs(read(file)) == expected


def dense(graph, x):
    """Add a layer of 16 MACs and 16 parameters."""
    weight = graph.constant("w", 2 * np.eye(4, dtype="f"))
    options = schema.FullyConnectedOptionsT()
    return graph.operator("FULLY_CONNECTED", [x, weight, -1], graph.tensor("y", [1, 4]), options)


def layer(file, name="layer"):
    graph = file.subgraph(name)
    graph.output(dense(graph, graph.input("x", [1, 4])))
    return graph


def choose(graph, first, second):
    inputs = [graph.input("flag", [], "bool"), graph.input("x", [1, 4])]
    graph.output(
        graph.operator("IF", inputs, graph.tensor("chosen", [1, 4]), schema.IfOptionsT(first, second))
    )


def test_a_subgraph_that_is_used_twice_is_drawn_twice_and_stored_once(read):
    file = File()
    choose(file.main, *[layer(file).number] * 2)
    document = read(file)
    first, second = document.model.nodes[0].subgraphs
    assert (first.parent_attribute, second.parent_attribute) == ("then_subgraph", "else_subgraph")
    assert second.outputs[0].producer.graph is second
    found = Answers(document).overview()
    assert (found.macs.value, found.parameters, found.weight_bytes) == (16, 16, 64)


def test_a_subgraph_that_no_node_runs_is_listed_and_costs_nothing(read):
    file = File()
    file.main.output(dense(file.main, file.main.input("x", [1, 4])))
    layer(file, "decode")
    document = read(file)
    assert [(graph.name, graph.kind) for graph in document.model.graphs] == [
        ("main", "main"),
        ("decode", "function"),
    ]
    assert macs(document) == 16


def test_a_recursion_has_unknown_macs(read):
    file = File()
    choose(file.main, layer(file).number, 0)
    document = read(file)
    assert document.model.nodes[0].setting("else_subgraph_index") == 0
    assert macs(document) is None


def test_subgraphs_do_not_expand_without_bound(read, monkeypatch):
    monkeypatch.setattr("viewer.formats.tflite.graphs._MOST_COPIED", 1000)
    file = File()
    for number, graph in enumerate([file.main, *(file.subgraph("") for _ in range(24))], 1):
        choose(graph, number, number)
    layer(file)
    document = read(file)
    assert len(document.model.nodes) < 1000
    assert macs(document) is None
    monkeypatch.setenv("VIEWER_NESTING", "5")
    with pytest.raises(ViewerError, match="VIEWER_NESTING"):
        read(file)


def test_a_composite_costs_what_its_decomposition_does(read):
    file = File()
    main, options = file.main, schema.StableHLOCompositeOptionsT("odml.layer", layer(file).number)
    main.output(
        main.operator("STABLEHLO_COMPOSITE", [main.input("x", [1, 4])], main.tensor("y", [1, 4]), options)
    )
    main.operator("CALL_ONCE", [], [], schema.CallOnceOptionsT(file.subgraph("setup").number))
    document = read(file)
    assert [g.parent_attribute for g in document.model.graphs[1:]] == [
        "decomposition_subgraph",
        "init_subgraph",
    ]
    assert macs(document) == 16


@pytest.mark.parametrize(("start", "limit", "step"), [(0, 5, 1), (1, 8, 3), (4, 2, 1), (None, 5, 1)])
def test_a_loop_counts_as_often_as_it_runs(read, start, limit, step):
    file = File()
    main, test, body = file.main, file.subgraph("cond"), file.subgraph("body")
    for graph in (test, body):
        graph.input("i", [], "int32")
        graph.input("h", [1, 4])
    test.output(
        test.operator("LESS", [0, test.constant("n", np.int32(limit))], test.tensor("go", [], "bool"))
    )
    following = body.tensor("next", [], "int32")
    body.operator("ADD", [0, body.constant("step", np.int32(step))], following, schema.AddOptionsT())
    body.output(following, dense(body, 1))
    counter = main.input("i", [], "int32") if start is None else main.constant("i", np.int32(start))
    x, results = main.input("x", [1, 4]), [main.tensor("last", [], "int32"), main.tensor("y", [1, 4])]
    main.output(*main.operator("WHILE", [counter, x], results, schema.WhileOptionsT(1, 2)))
    document = read(file)
    if start is None:
        assert macs(document) is None
        return
    runtime = interpreter(document.path)
    runtime.allocate_tensors()
    runtime.set_tensor(x, np.ones((1, 4), "f"))
    runtime.invoke()
    assert macs(document) == 16 * np.log2(runtime.get_tensor(results[1])[0, 0])  # Each iteration doubles.
