"""Work that once grew faster than the model. It is counted, not timed."""

import random
import re

import numpy as np
import pytest
from onnx import TensorProto, shape_inference

from bench import growth, growth_models
from bench.results import Results, Run
from bench.tools import OURS
from tests.build import function, graph, model, node, opened, port, tensor
from tests.compare.diff.copies import compared, told
from tests.edit.changes.editing import edited, run
from viewer.cost import typical_sizes
from viewer.cost.name_search import NameSearch
from viewer.edit.changes import scopes
from viewer.edit.draft import Draft
from viewer.formats.onnx import elements
from viewer.formats.onnx.calls import Functions
from viewer.ir.sizes import Sizes
from viewer.lint import strict
from viewer.lint.checker import refusal
from viewer.queries import cost
from viewer.queries.session import Session
from viewer.run.feeds import make_feeds
from viewer.run.stepper import Stepper


def calls_of(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def counting(*arguments, **options):
        calls.append(arguments)
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, counting)
    return calls


def test_strict_inference_gets_many_ifs_in_small_parts(monkeypatch):
    calls = calls_of(monkeypatch, shape_inference, "infer_shapes")
    strict.infer_strictly(growth_models.model("ifs", 700))
    sizes = [len(part.graph.node) for (part,) in calls]
    assert sum(sizes) == 702 and max(sizes) <= 200


@pytest.mark.parametrize("stored", ["initializer", "constant"])
@pytest.mark.parametrize("fault", ["none", "shape", "type", "declared", "captured"])
def test_inference_in_parts_has_the_verdict_of_onnx(monkeypatch, fault, stored):
    monkeypatch.setattr(strict, "_NODES_A_PART", 1)
    monkeypatch.setattr(strict, "_MOST_SUBGRAPHS_AT_ONCE", 0)
    target = tensor("target", [6] if fault == "shape" else [3, 2], np.int64)
    other = tensor("w", np.ones((3, 2)), np.int32 if fault == "type" else np.float32)
    branch = graph([node("Add", ["r", "x" if fault == "captured" else "r"], "t")], [], "t")
    nodes = [
        *[node("Constant", [], "target", value=target)] * (stored == "constant"),
        node("F", "x", "f", domain="local"),
        node("Reshape", "f target", "r"),
        node("If", "c", "i", then_branch=branch, else_branch=branch),
        node("Add", "i w", "y"),
    ]
    proto = model(
        nodes,
        ["x", port("c", (), TensorProto.BOOL)],
        [port("y", (4, 2) if fault == "declared" else (3, 2))],
        [other, *[target] * (stored == "initializer")],
        opsets={"": 18, "local": 1},
        functions=[function("F", [node("Relu", "a", "b")])],
    )
    expected = refusal(lambda: shape_inference.infer_shapes(proto, check_type=True, strict_mode=True))
    assert bool(expected) == (fault != "none")
    assert refusal(lambda: strict.infer_strictly(proto)) == expected


def test_the_name_search_agrees_with_a_regular_expression():
    chance = random.Random(0)
    for _ in range(300):
        *names, text = ("".join(chance.choices("ab .+", k=chance.randint(1, n))) for n in (1, 2, 3, 4, 12))
        choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        pattern, search = re.compile(rf"(?<!\w)(?:{choices})(?!\w)"), NameSearch(names)
        assert search.found_in(text) == set(pattern.findall(text))
        assert search.replaced(text, dict.fromkeys(names, "#")) == pattern.sub("#", text)


def test_each_step_of_a_run_has_only_its_own_functions(tmp_path, monkeypatch):
    source = opened(growth_models.model("functions", 300), tmp_path)
    counts, called_by = [], Functions.called_by
    monkeypatch.setattr(Functions, "called_by", lambda *both: counts.append(called_by(*both)) or counts[-1])
    assert len(list(Stepper(source, make_feeds(source, Sizes()), {}).values())) == 303
    assert len(counts) > 1 and sum(map(len, counts)) == 300


def test_functions_are_found_through_calls_subgraphs_and_defaults():
    def calling(name):
        return graph([node(name, "a", "t", domain="local")], [], "t")

    outer = function("Outer", [node("If", "a", "b", then_branch=calling("Inner"))])
    outer.attribute_proto.extend(node("If", "a", "b", body=calling("Default")).attribute)
    others = [function(name, [node("Relu", "a", "b")]) for name in ("Inner", "Unused", "Default")]
    found = Functions([*others, outer]).called_by(calling("Outer").node)
    assert [each.name for each in found] == ["Inner", "Default", "Outer"]


@pytest.mark.parametrize("middle", [[], ["Relu"]])
@pytest.mark.parametrize("outputs", [["v0"], ["v0", "v7"], ["v0", "v36"]])
def test_nested_transposes_go_in_a_few_passes(tmp_path, monkeypatch, middle, outputs):
    steps = [[1, 2, 0]] * 20 + middle + [[2, 0, 1]] * 20
    nodes = [
        node(each, f"v{at}", f"v{at - 1}")
        if each == "Relu"
        else node("Transpose", f"v{at}", f"v{at - 1}", perm=each)
        for at, each in zip(range(len(steps), 0, -1), steps, strict=True)
    ]
    proto = model(nodes, [port(f"v{len(steps)}", (2, 3, 4))], [port(each, None) for each in outputs])
    passes = calls_of(monkeypatch, Draft, "refresh")
    result = edited(tmp_path, proto, {"edit": "remove_waste"}).proto
    feeds = {proto.graph.input[0].name: np.arange(-12, 12, dtype=np.float32).reshape(2, 3, 4)}
    np.testing.assert_equal(run(result, **feeds), run(proto, **feeds))
    if not outputs[1:]:
        assert [each.op_type for each in result.graph.node] == (middle or ["Identity"]) and len(passes) < 5


def test_diff_makes_no_decimals_of_weights_that_it_does_not_show(tmp_path, monkeypatch):
    def weighted(*numbers):
        return model([node("Add", "x w", "y")], [port("x", [64])], "y", [tensor("w", np.resize(numbers, 64))])

    calls = calls_of(monkeypatch, elements, "shortest_float32")
    assert not told(compared(weighted(0.1, np.nan), weighted(0.1, -np.nan), tmp_path))
    assert told(compared(weighted(0.1, 0.2), weighted(0.1, 0.3), tmp_path)) == {"weights": ["w"]}
    assert not calls


def test_replacing_a_pattern_looks_up_no_name_for_each_match(tmp_path, monkeypatch):
    calls = calls_of(monkeypatch, scopes, "meaning")
    replace = {"edit": "replace_pattern", "pattern": "LayerNorm"}
    result = edited(tmp_path, growth_models.model("norms", 90), replace).proto
    assert [each.op_type for each in result.graph.node].count("LayerNormalization") == 10
    assert not calls


def test_the_tables_use_the_shapes_that_the_overview_assumed(tmp_path, monkeypatch):
    source = opened(growth_models.model("dim_names", 2), tmp_path)
    session, calls = Session(source.path, False), calls_of(monkeypatch, typical_sizes, "refine_shapes")
    cost.overview().answer(session)
    before = len(calls)
    assert b"size_1" in cost.tables().answer(session)
    assert len(calls) == before > 0


def test_the_table_marks_a_quadratic_command():
    figures = {"check/ifs": {"small": 0.5, "large": 50}, "info/mixed": {"small": 0.01, "large": 0.9}}
    results = Results("", runs=[Run("growth", name, OURS, figures=each) for name, each in figures.items()])
    assert [row[-1] for row in growth.rows(results)] == ["100.0x, **missed**", "9.0x, met"]
