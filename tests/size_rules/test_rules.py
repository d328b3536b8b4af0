import itertools

import numpy as np
import onnxruntime
import pytest

from bench.usage import sizes_to_try
from tests.build import BOOL, graph, model, node, opened, port, tensor
from tests.models import real_model
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.run.feeds import make_feeds
from viewer.size_rules.rules import size_advice, size_rules


def ints(name, value):
    return tensor(name, value, np.int64)


def runs(session, source, point):
    try:
        session.run(None, make_feeds(source, Sizes(tuple(point.items()))).values)
    except Exception:
        return False
    return True


def positions(rows, inputs, length):
    """Looks up the positions 0 to `length` - 1 in a table."""
    nodes = [
        *length,
        node("Squeeze", "length", "count"),
        node("Range", "zero count one", "positions"),
        node("Gather", "table positions", "y"),
    ]
    stored = [ints("zero", 0), ints("one", 1), tensor("table", np.zeros((rows, 1)))]
    return model(nodes, inputs, initializers=stored)


def branch(name, width):
    reshape = node("Reshape", ["x", f"{name}_shape"], name)
    return graph([reshape], [], name, [ints(f"{name}_shape", [-1, width])])


N, NM = [port("x", ("n",))], [port("x", ("n",)), port("z", ("m",))]
JOINED = [node("Concat", "x z", "both", axis=0), node("Shape", "both", "length")]
BRANCHES = model(
    [node("If", "c", "y", then_branch=branch("a", 4), else_branch=branch("b", 6))], [*N, port("c", (), BOOL)]
)


def after_slice(last, *stored):
    """Drops the first five rows, which can leave none."""
    nodes = [node("Slice", "x from to", "rest"), last]
    return model(nodes, [port("x", ("n", 2))], initializers=[ints("from", [5]), ints("to", [2**62]), *stored])


CASES = {
    "no maximum": (after_slice(node("ArgMax", "rest", "y")), {"n": {"min": 6}}),
    "no edge": (after_slice(node("Pad", "rest p", "y", mode="edge"), ints("p", [1] * 4)), {"n": {"min": 6}}),
    "no rows": (after_slice(node("Reshape", "rest s", "y"), ints("s", [0, -1])), {"n": {"min": 6}}),
    "no image": (
        after_slice(node("Resize", ["rest", "", "", "s"], "y"), ints("s", [4, 4])),
        {"n": {"min": 6}},
    ),
    "square": (model([node("Det", "x", "y")], [port("x", ("n", "m"))]), {"m": {"equals": "n"}}),
    "free": (model([node("Relu", "x", "y")], N), {}),
    "reshape": (
        model([node("Reshape", "x s", "y")], N, initializers=[ints("s", [-1, 6])]),
        {"n": {"multiple_of": 6, "min": 6}},
    ),
    "fixed": (model([node("Add", "x w", "y")], N, initializers=[tensor("w", [0] * 7)]), {"n": {"equals": 7}}),
    "two names": (model([node("Add", "x z", "y")], NM), {"m": {"equals": "n"}}),
    "kernel": (
        model([node("Conv", "x w", "y")], [port("x", (1, 1, "n"))], initializers=[tensor("w", [[[1] * 5]])]),
        {"n": {"min": 5}},
    ),
    "top k": (model([node("TopK", "x k", "y i")], N, initializers=[ints("k", [9])]), {"n": {"min": 9}}),
    "reflection": (
        model([node("Pad", "x p", "y", mode="reflect")], N, initializers=[ints("p", [0, 3])]),
        {"n": {"min": 4}},
    ),
    "table": (positions(77, N, [node("Shape", "x", "length")]), {"n": {"max": 77}}),
    "long table": (positions(40_001, N, [node("Shape", "x", "length")]), {"n": {"max": 40_001}}),
    "sum": (positions(200, NM, JOINED), {"n": {"max": 100}, "m": {"max": 100}}),
    "short sum": (positions(20, NM, JOINED), {"n": {"max": 10}, "m": {"max": 10}}),
    "branches": (BRANCHES, {"n": {"multiple_of": 12, "min": 12}}),
}


@pytest.mark.parametrize("name", CASES)
def test_sizes_that_follow_the_rules_run(name, tmp_path):
    proto, expected = CASES[name]
    source = opened(proto, tmp_path)
    rules = size_rules(source, Sizes())
    assert rules.as_json() == expected
    session = onnxruntime.InferenceSession(source.path)
    assert all(runs(session, source, point) for point in sizes_to_try(expected, rules.names))


def test_a_rule_on_a_product_holds_for_every_pair(tmp_path):
    proto = model([node("Reshape", "x s", "y")], [port("x", ("h", "w"))], initializers=[ints("s", [-1, 8])])
    source = opened(proto, tmp_path)
    rules = size_rules(source, Sizes()).solution.rules
    pairs = itertools.product(range(1, 70), repeat=2)
    allowed = [(h, w) for h, w in pairs if rules["h"].allows(h) and rules["w"].allows(w)]
    assert len(allowed) > 69
    assert all(h * w % 8 == 0 for h, w in allowed)


def test_an_input_value_picks_the_rules_of_one_branch(tmp_path):
    source = opened(BRANCHES, tmp_path)
    assert size_rules(source, Sizes(values=(("c", "true"),))).as_json() == {"n": {"multiple_of": 4, "min": 4}}
    assert size_advice(source, Sizes((("n", 4),)), has_failed=False) == ""


def test_what_cannot_be_known_is_said(tmp_path):
    stored = [tensor("a", [0] * 3), tensor("b", [[0]] * 4)]
    never = model([node("Concat", "x b", "z", axis=1), node("MatMul", "a x", "y")], [port("x", ("n", 1))])
    never.graph.initializer.extend(stored)
    assert size_rules(opened(never, tmp_path), Sizes()).as_json() is None
    custom = model([node("Mystery", "x", "y", domain="ours")], N, opsets={"": 18, "ours": 1})
    source = opened(custom, tmp_path)
    assert "Mystery" in size_rules(source, Sizes()).notes()[-1]


@pytest.mark.parametrize(
    ("op_type", "stored"), [("Gather", np.arange(3000) % 11), ("SplitToSequence", [2, 3])]
)
def test_a_requirement_without_a_rule_is_noted(op_type, stored, tmp_path):
    source = opened(model([node(op_type, "x w", "y")], N, initializers=[ints("w", stored)]), tmp_path)
    assert op_type in size_rules(source, Sizes()).notes()[-1]


def test_a_scan_over_two_lengths_is_noted(tmp_path):
    body = graph([node("Add", "p q", "r")], [port("p", ()), port("q", ())], [port("r", ())])
    scan = node("Scan", "x w", "y", num_scan_inputs=2, body=body)
    source = opened(model([scan], N, initializers=[tensor("w", [0] * 5)]), tmp_path)
    assert "Scan" in size_rules(source, Sizes()).notes()[-1]


def test_a_guessed_size_follows_the_rules(tmp_path):
    # Shape inference does not follow this many positions, so only the rules show that they do not fit.
    source = opened(positions(3000, [port("x", (1, "samples"))], [node("Size", "x", "length")]), tmp_path)
    assert runs(onnxruntime.InferenceSession(source.path), source, {})


@pytest.mark.parametrize(("name", "step"), [("yolov8n", 32), ("unet", 16)])
def test_real_models_run_at_their_multiples(name, step):
    source = read(real_model(name))
    rules, rule = size_rules(source, Sizes()), {"multiple_of": step, "min": step}
    assert rules.as_json() == {"height": rule, "width": rule}
    session = onnxruntime.InferenceSession(source.path)
    assert all(runs(session, source, point) for point in sizes_to_try(rules.as_json(), rules.names))
    failing = {"height": 360, "width": 64}
    assert not runs(session, source, failing)
    advice = size_advice(source, Sizes(tuple(failing.items())), has_failed=False)
    assert f"height = 352 or {352 + step} " in advice
    assert "width" not in advice


def test_minilm_takes_512_tokens():
    source = read(real_model("minilm"))
    assert size_rules(source, Sizes()).as_json() == {"sequence_length": {"max": 512}}
