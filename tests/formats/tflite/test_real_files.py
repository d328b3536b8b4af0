"""Public files and real conversions, against what LiteRT reports of them."""

from pathlib import Path

import numpy as np
import pytest

from tests.cost.costing import Answers
from tests.formats.tflite.build import interpreter
from tests.models import SHARED
from viewer.formats.registry import open_document
from viewer.tensors.stored import stored_elements

MADE = Path(__file__).parent / "converted"
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="needs ../shared, which is absent"), id="public")
PUBLIC = sorted(SHARED.glob("converted/tflite/*.tflite")) if SHARED.exists() else [ABSENT]


def assert_equals_litert(path):
    document, runtime = open_document(path), interpreter(path)
    main, tensors = document.model.main, runtime.get_tensor_details()
    names = {each["index"]: each["name"] for each in tensors} | {-1: None}
    assert [
        (node.op_type, *([value and value.name for value in side] for side in (node.inputs, node.outputs)))
        for node in main.nodes
    ] == [
        (each["op_name"], *([names[at] for at in each[side]] for side in ("inputs", "outputs")))
        for each in runtime._get_ops_details()
    ]
    assert [value.name for value in main.inputs] == [each["name"] for each in runtime.get_input_details()]
    assert [value.name for value in main.outputs] == [each["name"] for each in runtime.get_output_details()]
    by_name = {each["name"]: each for each in tensors}
    for value in main.values:
        expected = by_name[value.name]
        assert value.declared.dtype == np.dtype(expected["dtype"]).name
        # LiteRT gives no dims for an unknown rank, as for a scalar.
        assert [size or -1 for size in value.declared.shape or ()] == list(expected["shape_signature"])
        found, given = document.model.dialect.quantisation(value), expected["quantization_parameters"]
        np.testing.assert_array_equal(np.float32(found.scales if found else []), given["scales"])
        np.testing.assert_array_equal(found.zero_points if found else [], given["zero_points"])
        if len(given["scales"]) > 1:
            assert found.axis == given["quantized_dimension"]
        if tensor := value.initializer:
            elements = stored_elements(document, tensor).read(0, tensor.count).reshape(tensor.shape)
            np.testing.assert_array_equal(elements, runtime.get_tensor(expected["index"]))
    assert Answers(document).overview().nodes >= len(main.nodes)
    assert document.byte_map().total() == path.stat().st_size


@pytest.mark.parametrize("path", [*PUBLIC, *sorted(MADE.glob("*.tflite"))], ids=lambda path: path.stem)
def test_operators_shapes_and_weights_equal_litert(path):
    assert_equals_litert(path)


def made(name):
    return open_document(MADE / name)


def test_control_flow_from_tensorflow_is_nested():
    model = made("flow.tflite").model
    nested = {(g.parent.op_type, g.parent_attribute): [n.op_type for n in g.nodes] for g in model.graphs[1:]}
    assert nested["IF", "else_subgraph"] == ["BATCH_MATMUL", "LOGISTIC"]
    assert nested["WHILE", "cond_subgraph"] == ["LESS"]
    assert nested["WHILE", "body_subgraph"] == ["ADD", "FULLY_CONNECTED", "TANH"]
    assert model.metadata["signature serving_default"] == "(steps, x) -> (y)"


@pytest.mark.parametrize("name", ["int8.tflite", "float16.tflite"])
def test_a_keras_model_is_counted_at_a_batch_of_one(name):
    found = Answers(made(name)).overview()
    assert found.macs.value is None
    assert found.assumed.macs.value == 16 * 16 * 8 * 27 + 7 * 7 * 8 * 9 + 7 * 7 * 8 * 2 * 2 * 4 + 4 * 10
