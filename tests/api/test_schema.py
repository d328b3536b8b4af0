import copy
import json
import math

import numpy as np
import onnx
import pytest
from jsonschema import Draft202012Validator
from onnx import helper

import viewer
from tests.awkward import LARGE, WIRING
from tests.build import FLOAT, INT64, function, graph, model, node, port, save, tensor
from tests.models import corpus
from viewer.api.loading import linked
from viewer.ir.dtypes import DTYPES
from viewer.queries import exports
from viewer.queries.session import Session

SCHEMA = viewer.json_schema()
VALIDATOR = Draft202012Validator(SCHEMA)
_MOST_BYTES = 20_000  # The validator is slow.


def held(path):
    content = exports.model_json().answer(Session(path, False))
    document = json.loads(content)
    VALIDATOR.validate(document)
    typed = linked(content)
    assert [len(each.nodes) for each in typed.graphs] == [len(each["nodes"]) for each in document["graphs"]]
    return document


def rare_fields():
    sparse = helper.make_sparse_tensor(tensor("s", [1.5]), tensor("", [2], np.int64), [4])
    scalar = helper.make_tensor_type_proto(FLOAT, [])
    table = helper.make_sequence_type_proto(helper.make_map_type_proto(INT64, scalar))
    outside = onnx.TensorProto(name="w", data_type=FLOAT, dims=[2**60], data_location="EXTERNAL")
    outside.external_data.add(key="location", value="absent.bin")
    numbers = [tensor("", [1j], np.complex64), tensor("", [True], bool), tensor("", [math.nan])]
    kinds = {"i": 2**63 - 1, "f": math.inf, "s": "a" * 20_000, "t": numbers[0], "sp": sparse, "tp": table}
    lists = {f"{name}s": [value] for name, value in kinds.items()} | {"ts": numbers}
    odd = node("Odd", "x w", "h", gs=[graph([], [], "x")], **kinds, **lists)
    odd.attribute.add(name="undefined")
    inner = node("Elu", "a", "b")
    inner.attribute.add(name="alpha", ref_attr_name="alpha", type="FLOAT")
    nodes = [odd, node("F", "x", "y", domain="local", alpha=2.0)]
    inputs = [port("x", ["n", None, 2**60]), helper.make_value_info("m", table, "A table.")]
    return model(nodes, inputs, "y", [outside], functions=[function("F", [inner], attributes=["alpha"])])


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    return held(save(rare_fields(), tmp_path_factory.mktemp("rare")))


def test_the_schema_is_one_and_knows_every_dtype():
    Draft202012Validator.check_schema(SCHEMA)
    assert SCHEMA["$defs"]["dtype"]["enum"] == [*DTYPES.values(), None]


@pytest.mark.parametrize("case", [case for case in WIRING if case not in LARGE])
def test_awkward_models(tmp_path, case):
    held(save(WIRING[case](), tmp_path))


def _small(parameter):
    return parameter.values[0] is None or parameter.values[0].stat().st_size < _MOST_BYTES


@pytest.mark.parametrize("path", list(filter(_small, corpus("binary", "json", "text", "tensor")))[::5])
def test_a_spread_of_the_corpus(path):
    held(path)


@pytest.mark.parametrize(
    ("place", "wrong"),
    [
        ("format", 2),
        ("graphs", []),
        ("model/opsets/", "seventeen"),
        ("graphs/0/kind", "function"),
        ("graphs/0/nodes/0/inputs/0", 3),
        ("graphs/0/nodes/0/undocumented", 1),
        ("graphs/0/nodes/1/attributes/0/value", "two"),
        ("graphs/0/values/0/dtype", "FLOAT"),
        ("graphs/0/values/0/shape", [-1]),
        ("graphs/0/edges/0", {"value": "v0"}),
        ("graphs/0/initializers/0/bytes", 2**62),
    ],
)
def test_a_broken_document_is_rejected(document, place, wrong):
    *steps, last = (int(step) if step.isdecimal() else step for step in place.split("/"))
    broken = holder = copy.deepcopy(document)
    for step in steps:
        holder = holder[step]
    holder[last] = wrong
    assert not VALIDATOR.is_valid(broken)
