from onnx import TensorProto

from tests.build import model, node, opened, tensor
from viewer.grouping import Structure
from viewer.inspector.details.context import Context
from viewer.inspector.editable import editable
from viewer.ir import Keys
from viewer.ops.forms import operators
from viewer.shapes import refine_shapes


def test_operators_follow_the_opset():
    old, new = ({each.op_type: each for each in operators({"": opset})} for opset in (9, 20))
    assert [each.name for each in old["Clip"].attributes] == ["max", "min"]
    assert [(each.name, each.option) for each in new["Clip"].operands[1:]] == [
        ("min", "optional"),
        ("max", "optional"),
    ]
    assert set(old) & {"Gelu", "Upsample", "If"} == {"Upsample"}
    assert set(new) & {"Gelu", "Upsample", "If"} == {"Gelu"}


def test_a_node_has_its_values_and_its_omitted_inputs(tmp_path):
    nodes = [
        node("Clip", "x low", "a", "clip"),
        node("Cast", "a", "y", "cast", to=TensorProto.FLOAT16),
    ]
    source = opened(model(nodes, initializers=[tensor("low", 0.5)], opsets={"": 17}), tmp_path)
    keys = Keys(source.model)
    context = Context(source, refine_shapes(source), keys, Structure(source.model, keys))
    inputs = editable(context, "n:clip").node.inputs
    assert [(each.operand, each.value, each.contents) for each in inputs] == [
        ("input", "x", ""),
        ("min", "low", "0.5"),
        ("max", "", ""),
    ]
    [to] = editable(context, "n:cast").node.attributes
    assert (to.name, to.value, to.required) == ("to", "float16", True)
