"""Every CSV file adds up: to the size of the files on disk, or to totals that are worked out by hand."""

import csv
import io

import numpy as np
import onnx
import pytest

from tests.build import BOOL, INT64, function, graph, model, node, port, save, tensor
from viewer.queries.cost import table_csv
from viewer.queries.session import Session


def nested():
    """x is [2, 16], so a product with a [16, 16] weight takes 512 MACs."""

    def square(name):
        return tensor(name, np.ones((16, 16)))

    held = [node("Constant", "", "k", "k", value=square("")), node("MatMul", "a k", "b", "in_function")]
    then = graph(
        [node("MatMul", "p w", "t", "then_1"), node("MatMul", "t v", "u", "then_2")], [], "u", [square("v")]
    )
    otherwise = graph([node("MatMul", "p w", "e", "else_1")], [], "e")
    body = graph(
        [node("Identity", "go", "go_on"), node("Dense", "state", "next", "looped", domain="local")],
        [port("i", (), INT64), port("go", (), BOOL), port("state", (2, 16))],
        "go_on next",
    )
    nodes = [
        node("Dense", "x", "p", "call", domain="local"),
        node("If", "flag", "q", "choose", then_branch=then, else_branch=otherwise),
        node("Constant", "", "trips", value=tensor("", 5, np.int64)),
        node("Loop", ["trips", "", "q"], "r", "repeat", body=body),
        node("MatMul", "r twin", "y", "last"),
    ]
    return model(
        nodes,
        [port("x", (2, 16)), port("flag", (), BOOL)],
        "y",
        [square("w"), square("twin"), square("unused")],
        functions=[function("Dense", held), function("NeverCalled", held)],
        opsets={"": 18, "local": 1},
    )


def table(path, name):
    return list(csv.DictReader(io.StringIO(table_csv(table=name).answer(Session(path, False)).decode())))


def total(rows, column):
    return sum(int(row[column] or 0) for row in rows)


@pytest.mark.parametrize("is_external", [False, True])
def test_each_table_adds_up(tmp_path, is_external):
    proto = nested()
    if is_external:
        (tmp_path / "data").write_bytes(proto.graph.initializer[0].raw_data + bytes(100))
        for weight in proto.graph.initializer[:2]:  # Both lie in the same bytes.
            onnx.external_data_helper.set_external_data(weight, "data", 0, 1024)
            weight.ClearField("raw_data")
    path = save(proto, tmp_path)
    on_disk = sum(file.stat().st_size for file in tmp_path.iterdir())
    size, weights, nodes = (table(path, name) for name in ("size", "weights", "nodes"))

    assert total(size, "bytes") == total(weights, "file_bytes") == on_disk
    stored = {row["name"]: int(row["file_bytes"] or 0) for row in weights}
    assert min(stored["w"], stored["v"], stored["k"]) > 1024
    assert (stored["twin"] < 100) == is_external
    assert total(weights, "bytes") == total(nodes, "own_weight_bytes") == 6 * 1024 + 8
    assert total(nodes, "own_parameters") == total(weights, "parameters") >= 4 * 256
    macs = {row["key"]: int(row["own_macs"]) for row in nodes if row["own_macs"] != "0"}
    assert macs == {
        "n:call>n:in_function": 512,
        "n:then_1": 512,
        "n:then_2": 512,
        "n:looped>n:in_function": 5 * 512,
        "n:last": 512,
    }
    assert total([row for row in nodes if not row["inside"]], "macs") == 9 * 512


def test_a_loop_of_unknown_length_has_unknown_macs(tmp_path):
    proto = nested()
    del proto.graph.node[2]
    proto.graph.input.append(port("trips", (), INT64))
    macs = {row["key"]: row["own_macs"] for row in table(save(proto, tmp_path), "nodes")}
    assert (macs["n:looped>n:in_function"], macs["n:last"]) == ("", "512")
