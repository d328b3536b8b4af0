import json
import math

import numpy as np
import onnx
import pytest

from tests.awkward import WIRING
from tests.build import model, node, save, tensor
from tests.models import REAL_MODELS, corpus, real_model
from viewer.export.model_json import model_json
from viewer.formats.onnx import read
from viewer.shapes import refine_shapes


def exported(path):
    source = read(path)
    return json.loads(model_json(source, refine_shapes(source)), parse_constant=pytest.fail)


def check_counts(path):
    proto = onnx.load(path, "protobuf", load_external_data=False)
    bodies = [proto.graph, *proto.functions]
    for training in proto.training_info:
        bodies += [getattr(training, f) for f in ("initialization", "algorithm") if training.HasField(f)]
    expected = []
    for body in bodies:
        for attribute in (attribute for each in body.node for attribute in each.attribute):
            bodies += [attribute.g] if attribute.HasField("g") else attribute.graphs
        edges = sum(bool(name) for each in body.node for name in each.input) + len(body.output)
        stored = sum(len(getattr(body, field, ())) for field in ("initializer", "sparse_initializer"))
        expected.append((len(body.node), edges, stored))
    graphs = exported(path)["graphs"]
    assert sorted((len(g["nodes"]), len(g["edges"]), len(g["initializers"])) for g in graphs) == sorted(
        expected
    )
    values = {value["id"] for graph in graphs for value in graph["values"]}
    assert all(edge["value"] in values for graph in graphs for edge in graph["edges"])


@pytest.mark.parametrize("path", corpus("binary"))
def test_corpus_counts(path):
    check_counts(path)


@pytest.mark.parametrize("name", REAL_MODELS)
def test_real_model_counts(name):
    check_counts(real_model(name))


@pytest.mark.parametrize("case", WIRING)
def test_wiring_counts(tmp_path, case):
    check_counts(save(WIRING[case](), tmp_path))


def test_attribute_values_are_exact(tmp_path):
    top = tensor("", [2**64 - 1], np.uint64)
    odd = node("Odd", "x", "y", i=[-1, 2**63 - 1], f=[1e-5, math.nan, -math.inf], t=top, long=[0.5] * 500_000)
    odd.attribute.add(name="untyped", i=0)
    (written,) = exported(save(model([odd]), tmp_path))["graphs"][0]["nodes"]
    found = {attribute["name"]: attribute for attribute in written["attributes"]}
    assert found["i"]["value"] == [-1, "9223372036854775807"]
    assert found["f"]["value"] == [1e-5, "NaN", "-Infinity"]
    assert found["t"]["value"]["elements"] == ["18446744073709551615"]
    assert (found["long"]["truncated"], found["long"]["length"]) == (True, 500_000)
    assert found["untyped"] == {"name": "untyped", "type": "int", "value": 0}
