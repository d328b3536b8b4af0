"""One kind of change at a time, on small models."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from bench.disguise import disguised
from tests.build import BOOL, function, graph, model, node, port, tensor
from tests.compare.diff.copies import compared, told
from viewer.compare.diff.report import comparison_text


@pytest.fixture
def diff(tmp_path):
    return lambda old, new, **options: compared(old, new, tmp_path, **options)


def chain(*op_types):
    """Named by position, as exporters do, so that an insertion shifts every name after it."""
    names = ["x", *(f"t{place}" for place in range(1, len(op_types))), "y"]
    return model([node(op, [names[at]], [names[at + 1]], f"{op}_{at}") for at, op in enumerate(op_types)])


def single(op_type, opset=18, **attributes):
    return model([node(op_type, "x", "y", "it", **attributes)], opsets={"": opset})


def weighted(weight):
    return model([node("Add", "x w", "y")], initializers=[weight])


def rows(differences):
    return [(each.kind, each.name, each.old, each.new) for each in differences]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (single("Softmax"), single("Softmax", axis=-1)),
        (single("LeakyRelu", alpha=0.01), single("LeakyRelu")),
        (single("Conv"), single("Conv", group=1, auto_pad="NOTSET", strides=[1, 1], pads=[0, 0, 0, 0])),
        (single("Elu", alpha=float("nan")), single("Elu", alpha=float("nan"))),
    ],
)
def test_a_default_spelled_out_is_no_change(diff, old, new):
    assert told(diff(old, new)) == {}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (single("Softmax"), single("Softmax", axis=-2), ("axis", "-1 (default)", "-2")),
        (single("Softmax", 11), single("Softmax", 13), ("axis", "1 (default)", "-1 (default)")),
        (single("Conv"), single("Conv", strides=[2, 1]), ("strides", None, "[2, 1]")),
        (single("Cast", to=1), single("Cast", to=10), ("to", "1 (float32)", "10 (float16)")),
        (
            single("Own", table=[0] * 99 + [1]),
            single("Own", table=[0] * 100),
            ("table", "[… from item 99: 1]", "[… from item 99: 0]"),
        ),
    ],
)
def test_attributes_side_by_side(diff, old, new, expected):
    [change] = diff(old, new).changed
    assert rows(change.differences) == [("attribute", *expected)]


def test_an_opset_that_adds_an_attribute_changes_no_node(diff):
    assert told(diff(single("Reshape", 13), single("Reshape", 14))) == {
        "model": [("opset", "ai.onnx", "13", "14")]
    }


def test_swapped_operands(diff):
    def subtract(operands):
        return model([node("Relu", "x", "a"), node("Neg", "x", "b"), node("Sub", operands, "y", "sub")])

    [change] = diff(subtract("a b"), subtract("b a")).changed
    assert rows(change.differences) == [("wiring", "A", "a", "b"), ("wiring", "B", "b", "a")]
    assert told(diff(subtract("a b"), disguised(subtract("b a")))) == {"changed": [("sub", "A", "B")]}


def test_inputs_are_told_apart_by_name_and_else_by_position(diff):
    old = model([node("Sub", "a b", "y", "sub")], "a b")
    assert told(diff(old, model([node("Sub", "a b", "y")], "b a"))) == {
        "model": [("input", "order", "a, b", "b, a")]
    }
    renames = [("input", "p", "named a", "named p"), ("input", "q", "named b", "named q")]
    assert told(diff(old, model([node("Sub", "p q", "y")], "p q"))) == {"model": renames}
    crossed = diff(old, model([node("Sub", "q p", "y")], "p q"))
    assert told(crossed) == {"changed": [("sub", "A", "B")], "model": renames}


@pytest.mark.parametrize("retrained", [False, True])
def test_shifted_names_do_not_mislead(diff, retrained):
    def network(widths, seed):
        nodes, weights = [], []
        for at, width in enumerate(widths):
            nodes += [node("Conv", f"t{at} w{at}", f"c{at}", f"Conv_{2 * at}")]
            nodes += [node("Relu", f"c{at}", f"t{at + 1}", f"Relu_{2 * at + 1}")]
            weights += [tensor(f"w{at}", np.random.default_rng([seed, width]).random((width, 10)))]
        return model(nodes, "t0", f"t{len(widths)}", weights)

    found = diff(network([10, 11, 12, 13], 0), network([10, 20, 11, 12, 13], int(retrained)))
    convs = {old.name: new.name for old, new in found.nodes.items() if old.op_type == "Conv"}
    assert convs == {"Conv_0": "Conv_0", "Conv_2": "Conv_4", "Conv_4": "Conv_6", "Conv_6": "Conv_8"}
    assert (len(found.added), found.removed, found.changed) == (2, [], [])
    assert len(found.weights_changed) == (4 if retrained else 0)


def test_a_node_after_every_node(diff):
    found = diff(chain(*["Relu", "Neg"] * 10), chain(*["Relu", "Cast", "Neg", "Cast"] * 10))
    assert told(found) == {"added": ["Cast"] * 20}
    assert [group.text for group in found.change_groups] == ["20 Cast were added"]


def test_the_result_of_a_rewritten_region_is_paired(diff):
    found = diff(chain("Abs", "Relu", "Neg"), chain("Abs", "Exp", "Log", "Neg"))
    assert told(found) == {"added": ["Exp", "Log"], "removed": ["Relu_1"]}
    assert [group.text for group in found.change_groups] == ["1 Relu became 1 Exp + 1 Log"]
    assert {old.name: new.name for old, new in found.values.items()} == {
        "x": "x",
        "t1": "t1",
        "t2": "t3",
        "y": "y",
    }


def test_a_fused_node_keeps_its_weights(diff):
    weights = [tensor("w", np.arange(100).reshape(10, 10)), tensor("b", np.arange(10))]
    old = model([node("MatMul", "x w", "t"), node("Add", "t b", "y")], initializers=weights)
    new = model([node("Gemm", "x w b", "y")], initializers=weights)
    assert told(diff(old, new)) == {"added": ["Gemm"], "removed": ["MatMul", "Add"]}


def test_inside_a_subgraph(diff):
    def branching(alpha=0.1, read="a"):
        then = graph([node("LeakyRelu", read, "r", "inner", alpha=alpha)], "", "r")
        other = graph([node("LeakyRelu", "a", "r", "other", alpha=0.1)], "", "r")
        nodes = [node("Abs", "x", "a"), node("If", "c", "y", then_branch=then, else_branch=other)]
        return model(nodes, ["x", port("c", (), BOOL)])

    assert told(diff(branching(), disguised(branching(alpha=0.2)))) == {"changed": [("inner", "alpha")]}
    assert told(diff(branching(), disguised(branching(read="x")))) == {"changed": [("inner", "X")]}


def test_functions(diff):
    def calling(name="Block", alpha=0.1, default=1, extra=()):
        body = [node("LeakyRelu", "a", "b", "inner", alpha=alpha)]
        block = function(name, body, attribute_protos=[helper.make_attribute("k", default)])
        return model([node(name, "x", "y", "call", domain="local")], functions=[block, *extra])

    assert told(diff(calling(), calling("Renamed"))) == {}
    assert told(diff(calling(), calling(alpha=0.2))) == {"changed": [("inner", "alpha")]}
    assert told(diff(calling(), calling(default=2))) == {
        "changed": [("call", "k")],
        "model": [("function", "local.Block default of k", "1", "2")],
    }
    assert told(diff(calling(), calling(extra=[function("Spare", [node("Neg", "a", "b")])]))) == {
        "added": ["Neg"],
        "model": [("function", "local.Spare", None, "1 node")],
    }


def test_the_interface_and_metadata(diff):
    nodes = [node("Relu", "x", "t"), node("Neg", "t", "y")]
    old, new = model(nodes), model(nodes, [port("x", ("n", 3)), port("mask")], ["y", port("t")])
    helper.set_model_props(old, {"licence": "MIT", "same": "1"})
    helper.set_model_props(new, {"same": "1", "author": ""})
    assert told(diff(old, new)) == {
        "model": [
            ("input", "x", "float32[2, 3]", "float32[n, 3]"),
            ("input", "mask", None, "float32[2, 3]"),
            ("output", "t", None, "float32[2, 3]"),
            ("metadata", "licence", "MIT", None),
            ("metadata", "author", None, ""),
        ]
    }


def test_outputs_that_trade_places(diff):
    old = model([node("Relu", "x", "p"), node("Neg", "x", "q")], outputs="p q")
    new = model([node("Relu", "x", "q"), node("Neg", "x", "p")], outputs="p q")
    assert told(diff(old, new))["model"][0] == ("output", "p", "p (from Relu)", "p (from Neg)")


def test_an_inner_type_counts_only_when_it_contradicts(diff):
    def declaring(*described):
        return model([node("Relu", "x", "t", "relu"), node("Neg", "t", "y")], value_info=described)

    old = declaring(port("t"))
    assert told(diff(old, declaring())) == told(diff(old, declaring(port("t", ("n", 3))))) == {}
    [change] = diff(old, declaring(port("t", dtype=TensorProto.FLOAT16))).changed
    assert rows(change.differences) == [("type", "output 0", "float32[2, 3]", "float16[2, 3]")]


@pytest.mark.parametrize("count", [6, 200_000])
def test_equal_numbers_are_equal_however_they_are_stored(diff, tmp_path, count):
    numbers = np.zeros(count, np.float32)
    numbers[[1, -1]] = 0.1, np.nan
    external = tensor("w", numbers)
    (tmp_path / "w.bin").write_bytes(external.raw_data)
    external.ClearField("raw_data")
    external.data_location = TensorProto.EXTERNAL
    external.external_data.add(key="location", value="w.bin")
    sparse = helper.make_sparse_tensor(
        tensor("w", numbers[[1, -1]]), tensor("", [1, count - 1], np.int64), [count]
    )
    add = node("Add", "x w", "y")
    for other in (
        weighted(helper.make_tensor("w", TensorProto.FLOAT, [count], numbers.tolist())),
        weighted(external),
        model([add], sparse_initializer=[sparse]),
        model([node("Constant", "", "w", value=tensor("", numbers)), add]),
        model([node("Constant", "", "w", value_floats=numbers.tolist()), add]),
    ):
        found = diff(weighted(tensor("w", numbers)), other)
        assert (told(found), found.weights_unknown) == ({}, [])


def test_the_figures_of_a_changed_weight(diff):
    before = np.zeros(200_000, np.float32)
    after = before.copy()
    after[[3, 199_999]] = 1, -3
    [change] = diff(weighted(tensor("w", before)), weighted(tensor("w", after))).weights_changed
    assert (change.differing, change.max_difference, change.mean_difference) == (2, 3, 4 / 200_000)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (np.int64([2**62]), np.int64([2**62 + 1]), (1, 1)),
        (np.int8([-128]), np.int8([127]), (1, 255)),
        (np.float32([1, 2]), np.float32([1, np.nan]), (1, None)),
        (np.float32([1 + 2**-12, 2]), np.float16([1, 2]), (1, 2**-12)),
        (np.float32([1, 2]), np.float16([1, 2]), (0, 0)),
        (np.float32([1, 2]), np.uint8([10, 20]), (None, None)),
        (np.float32([1, 2]), np.float32([[1, 2]]), (None, None)),
        (np.array([True, False]), np.array([True, True]), (1, 1)),
        (np.array(["a", "b"], object), np.array(["a", "c"], object), (1, None)),
    ],
)
def test_differences_of_every_type(diff, before, after, expected):
    [change] = diff(
        *(weighted(numpy_helper.from_array(each, "w")) for each in (before, after))
    ).weights_changed
    assert (change.differing, change.max_difference) == expected


def test_a_vast_sparse_weight_costs_what_it_stores(diff):
    def holding(place):
        sparse = helper.make_sparse_tensor(tensor("w", [5]), tensor("", [place], np.int64), [2**40])
        return model([node("Add", "x w", "y")], sparse_initializer=[sparse])

    [change] = diff(holding(7), holding(2**39)).weights_changed
    assert (change.differing, change.max_difference) == (2, 5)


def test_missing_or_unread_data_is_unknown(diff):
    absent = TensorProto(
        name="w", dims=[100], data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL
    )
    absent.external_data.add(key="location", value="absent.bin")
    ones, zeros = weighted(tensor("w", np.ones(100))), weighted(tensor("w", np.zeros(100)))
    for found in (
        diff(ones, weighted(absent)),
        diff(weighted(absent), weighted(absent)),
        diff(ones, zeros, reading="none"),
    ):
        assert (told(found), len(found.weights_unknown)) == ({}, 1)
        assert "1 weight could not be compared" in comparison_text(found)


def test_coefficients_are_weights(diff):
    def regressor(first):
        return model(
            [node("LinearRegressor", "x", "y", "it", domain="ai.onnx.ml", coefficients=[first, 2.0])]
        )

    found = diff(regressor(1.0), regressor(1.5))
    assert told(found) == {"weights": ["it"]}
    assert (found.weights_changed[0].attribute, found.weights_changed[0].max_difference) == (
        "coefficients",
        0.5,
    )


def test_names_cannot_steer_the_terminal(diff):
    text = comparison_text(diff(chain("Relu"), chain("Relu", "\x1b[2J\n")))
    assert "\x1b" not in text
    assert r"\x1b[2J\n" in text


def test_a_list_of_tensors_with_missing_data_is_not_called_equal(diff):
    absent = TensorProto(data_type=TensorProto.FLOAT, dims=[100], data_location=TensorProto.EXTERNAL)
    absent.external_data.add(key="location", value="absent.bin")
    old, new = (single("Own", held=[absent, tensor("", [last])]) for last in (1, 2))
    found = diff(old, new)
    assert [each.attribute for each in found.weights_unknown] == ["held[0]"]
    assert [(each.attribute, each.max_difference) for each in found.weights_changed] == [("held[1]", 1)]


def test_samples_prove_a_change_but_never_sameness(diff):
    ones = np.ones(100_000)
    one_off = ones.copy()
    one_off[1000] = 2
    old, shifted, nudged = (weighted(tensor("w", each)) for each in (ones, ones + 1, one_off))
    found = diff(old, shifted, reading="samples")
    assert [(each.differing, each.max_difference) for each in found.weights_changed] == [(None, None)]
    found = diff(old, nudged, reading="samples")
    assert (len(found.weights_changed), len(found.weights_unknown)) == (0, 1)
    assert diff(old, nudged).weights_changed[0].differing == 1


@pytest.mark.parametrize("second", ["Neg", "Relu"])
def test_another_value_as_the_output_is_no_rename(diff, second):
    nodes = [node("Relu", "x", "logits"), node(second, "logits", "mean")]
    found = diff(model(nodes, outputs="logits"), model(nodes, outputs="mean"))
    assert [(each.name, each.old is None) for each in found.differences] == [
        ("logits", False),
        ("mean", True),
    ]
    assert found.notes == []


def test_a_default_whose_data_is_missing_is_neither_equal_nor_changed(diff):
    def calling(weight):
        block = function(
            "Block", [node("Neg", "a", "b")], attribute_protos=[helper.make_attribute("k", weight)]
        )
        return model([node("Block", "x", "y", domain="local")], functions=[block])

    absent = TensorProto(data_type=TensorProto.FLOAT, dims=[3], data_location=TensorProto.EXTERNAL)
    absent.external_data.add(key="location", value="gone.bin")
    for other in (absent, tensor("", [1, 2, 3])):
        found = diff(calling(absent), calling(other))
        assert found.is_empty
        assert [(each.new.name, each.attribute) for each in found.weights_unknown] == [("Block", "k")]
    assert not diff(calling(absent), calling(tensor("", [1, 2]))).is_empty
