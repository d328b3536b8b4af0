import pytest

from tests.build import function, model, node, opened
from tests.ir.wired import bordered
from viewer.grouping import Structure
from viewer.inspector.trace import traced
from viewer.ir import Keys, crossings


def names(proto, folder, *trace):
    read = opened(proto, folder).model
    keys = Keys(read)
    nodes = traced(read, keys, Structure(read, keys), trace)
    return None if nodes is None else {each.name for each in nodes}


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        ("up v:aside", "aside twice second right"),
        ("up v:p2", "again first twice left"),
        ("up v:q2", "again second"),
        ("down n:right", "right twice second aside"),
        ("up n:then_relu", "then_relu choose again first twice left"),
        ("up v:chosen", "choose decide then_relu else_exp again first twice left"),
        ("down v:flag", "decide choose repeat sin cos"),
        ("up n:cos", "cos sin repeat choose decide then_relu else_exp again first second twice left"),
        ("down n:again>n:second", "again second repeat cos sin"),
        ("down v:scale", "left twice first again then_relu choose repeat sin cos"),
        ("between n:left n:then_relu", "left twice first again then_relu choose"),
        ("between n:then_relu n:left", "left twice first again then_relu choose"),
        ("between n:left n:aside", "left aside"),
        ("down f:local.Lanes>v:a", "first"),
    ],
)
def test_traces_cross_borders_without_mixing_lanes(tmp_path, trace, expected):
    assert names(bordered(), tmp_path, *trace.split()) == set(expected.split())


@pytest.mark.parametrize("trace", [(), ("up",), ("up", "n:gone"), ("round", "n:left"), ("between", "n:left")])
def test_a_trace_of_nothing(tmp_path, trace):
    assert names(bordered(), tmp_path, *trace) is None


def test_calls_that_multiply_or_recur_come_to_an_end(tmp_path, monkeypatch):
    monkeypatch.setattr(crossings, "MOST_REPEATED_NODES", 500)

    def calling_twice(level):
        callee = f"F{(level + 1) % 40}"
        pairs = ("am", "mb")
        return function(f"F{level}", [node(callee, *pair, f"in{level}", domain="local") for pair in pairs])

    nodes = [node("F0", "x", "y", "top", domain="local")]
    proto = model(nodes, functions=map(calling_twice, range(40)), opsets={"": 18, "local": 1})
    assert names(proto, tmp_path, "up", "v:y") == {"top", *(f"in{level}" for level in range(40))}
