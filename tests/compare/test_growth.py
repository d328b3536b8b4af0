"""The change in size, parameters and MACs. The figures are counted by hand."""

import json

import numpy as np
import onnx
import pytest

from tests.build import BOOL, graph, model, node, port, save, tensor
from viewer.queries.diff import diff, growth_of
from viewer.queries.session import Session
from viewer.queries.variant import Variant


def dense(rows, columns, after=()):
    nodes = [node("MatMul", "x w", "y"), *after]
    weight = tensor("w", np.ones((100, columns)))
    opsets = {"": 18, "custom": 1}
    return model(nodes, [port("x", (rows, 100))], nodes[-1].output, [weight], opsets=opsets)


@pytest.fixture
def sessions(tmp_path):
    return lambda *protos: [Session(save(p, tmp_path, f"{at}.onnx"), False) for at, p in enumerate(protos)]


def report(old, new, as_json=False):
    return diff.function(new, old_path=str(old.path), as_json=as_json, everything=False, weights=False)[
        "report"
    ]


def test_the_text_and_the_json_give_each_change(sessions):
    old, new = sessions(dense(2, 10), dense(2, 15))
    found = json.loads(report(old, new, as_json=True))["growth"]
    assert {name: each["change"] for name, each in found.items()} == {
        "file_bytes": new.path.stat().st_size - old.path.stat().st_size,
        "parameters": 500,
        "macs": 1000,
    }
    assert "MACs         2.00 K → 3.00 K   +1.00 K (+50.0%)" in report(old, new)


def test_assumed_sizes_are_named_and_compared_only_where_they_agree(sessions):
    dynamic, renamed, one, eight = sessions(*(dense(rows, 10) for rows in ("batch", "n", 1, 8)))
    for other in renamed, one:
        macs = growth_of(other, dynamic)["macs"]
        assert (macs.change, macs.new.assumed, macs.note) == (0, {"batch": 1}, "The MACs assume batch=1.")
    assert "8.00 K → 1.00 K (assumed)  unknown" in report(eight, dynamic)
    given = [growth_of(eight, dynamic, Variant(dims=(("batch", n),)))["macs"].change for n in (8, 2)]
    assert given == [0, None]


def test_a_bound_gives_no_change(sessions):
    uncounted = dense(2, 10, [node("Mystery", "y", "z", domain="custom")])
    branches = {
        "then_branch": graph([node("MatMul", "x w", "a")], [], "a"),
        "else_branch": graph([node("Identity", "x", "b")], [], "b"),
    }
    inputs = [port("x", (2, 100)), port("flag", (), BOOL)]
    choice = model([node("If", "flag", "y", **branches)], inputs, "y", [tensor("w", np.ones((100, 100)))])
    plain, lower, upper = sessions(dense(2, 10), uncounted, choice)
    macs = growth_of(lower, upper)["macs"]
    assert (macs.old.value, macs.old.at_least, macs.new.value, macs.new.at_most) == (None, 2000, None, 20_000)
    assert growth_of(plain, lower)["macs"].change is growth_of(plain, upper)["macs"].change is None
    assert "at least 2.00 K → at most 20.0 K  unknown" in report(lower, upper)


def test_the_size_counts_data_files_and_is_unknown_without_them(sessions, tmp_path):
    (old,), path = sessions(dense(2, 10)), tmp_path / "apart.onnx"
    onnx.save(dense(2, 10), path, save_as_external_data=True, location="data")
    assert growth_of(old, Session(path, False))["file_bytes"].new.value == path.stat().st_size + 4000
    (tmp_path / "data").unlink()
    found = growth_of(old, Session(path, False))
    assert (found["file_bytes"].change, found["parameters"].change) == (None, 0)
