"""Node instances, the traversal through calls, and constant lookup."""

import pytest

from tests.inspector.details.panels import Panels, parsed
from viewer.ir import NodeInstance
from viewer.ir.constants import constant_data, constant_elements, constant_tensor, skip_copies
from viewer.ir.instances import node_instances

TEXT = """
g (float[2] x, int64[1] fixed = {3}, int64[1] dynamic = {4}) => (y) <int64[1] weight = {5}> {
    listed = Constant<value_ints = [6, 7]>()
    foreign = my.Constant<value = int64[1] {8}>()
    copy = Identity(weight)
    a = my.Outer<k = 9>(x, x)
    y = my.Outer(a)
}
<domain: "my", opset_import: ["": 18, "my": 1]>
Outer <k> (p, q) => (r) { r = my.Inner<n: int = @k>(p, q) }
<domain: "my", opset_import: ["": 18, "my": 1]>
Inner <n: int = 1> (s, t) => (u) {
    count = Constant<value_int: int = @n>()
    u = Clip(s, t)
}
"""


@pytest.fixture
def model(tmp_path):
    proto = parsed(TEXT)
    proto.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "n"
    return Panels.of(proto, tmp_path).source.model


def value(model, name):
    return next(each for each in model.values if each.name == name)


def instances(model, op_type, **options):
    return [each for each in node_instances([model.main], **options) if each.node.op_type == op_type]


def test_a_body_is_listed_once_for_each_call(model):
    first, second = instances(model, "Clip")
    assert first.node is second.node
    assert [each.parent.parent for each in (first, second)] == instances(model, "Outer")
    assert first.parent.parent.parent is None


def test_the_traversal_can_be_limited(model):
    assert instances(model, "Inner", limit=5) == []
    outer = model.main.nodes[-1].function
    assert len(instances(model, "Inner", functions={outer})) == 2
    assert instances(model, "Clip", functions={outer}) == []


def test_an_input_that_the_outermost_call_omits_is_absent(model):
    assert [each.has_input(1) for each in instances(model, "Clip")] == [True, False]


def test_a_reference_takes_the_callers_value_or_else_the_default(model):
    count = value(model, "count")
    stacks = [each.calls for each in instances(model, "Clip")]
    assert [NodeInstance(count.producer, calls).attribute("value_int").value for calls in stacks] == [9, 1]
    assert [constant_data(count, calls, defaults="never").value for calls in stacks] == [9, 1]
    assert constant_data(count, defaults="never") is None


@pytest.mark.parametrize(
    ("defaults", "expected"),
    [("never", [None, None, [5]]), ("fixed_shape", [[3], None, [5]]), ("always", [[3], [4], [5]])],
)
def test_input_defaults_count_only_when_asked_for(model, defaults, expected):
    names = ("fixed", "dynamic", "weight")
    assert [constant_elements(value(model, name), defaults=defaults) for name in names] == expected


def test_a_constant_of_a_custom_domain_counts_only_when_asked_for(model):
    foreign = value(model, "foreign")
    assert constant_tensor(foreign, defaults="always") is None
    assert constant_tensor(foreign, defaults="always", any_domain=True).elements() == [8]


def test_lists_and_copies(model):
    assert constant_elements(value(model, "listed"), defaults="never") == [6, 7]
    assert constant_tensor(value(model, "listed"), defaults="never") is None
    assert skip_copies(value(model, "copy"), 4) is value(model, "weight")


def test_a_call_to_a_function_named_constant_stores_nothing(tmp_path):
    text = """g () => (y) { y = Constant<value_int = 1>() }
        <domain: "", opset_import: ["": 18]>
        Constant <value_int> () => (r) { r = RandomNormal<shape = [1]>() }"""
    y = Panels.of(parsed(text), tmp_path).source.model.main.outputs[0]
    assert y.producer.function is not None
    assert constant_data(y, defaults="always") is None
