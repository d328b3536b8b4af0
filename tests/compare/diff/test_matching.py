"""Large, random and real models: a disguise changes nothing, and one edit is told as one."""

import copy
import random

import onnx
import pytest
from onnx import helper, numpy_helper

from bench.disguise import disguised, graphs_of
from tests.build import model, node, save, tensor
from tests.compare.diff.copies import compared, told
from tests.diagram.random_models import random_model
from tests.models import corpus, real_model
from viewer.compare.diff import compare
from viewer.compare.diff.report import comparison_text
from viewer.formats.onnx import read


def insert_before(graph, reader, op_type, slot=0):
    graph.node.append(node(op_type, [reader.input[slot]], "inserted"))
    reader.input[slot] = "inserted"


@pytest.mark.parametrize("seed", range(15))
def test_random_graphs(tmp_path, seed):
    old, generator = random_model(seed), random.Random(seed)
    assert told(compared(old, disguised(old, seed), tmp_path)) == {}
    found = compared(old, disguised(old, seed, ports=True), tmp_path)
    assert (list(told(found)), {each.aspect for each in found.differences}) == (["model"], {"name"})

    def edited():
        new = copy.deepcopy(old)
        return new, *generator.choice([(g, each) for g in graphs_of(new) for each in g.node if each.input])

    new, _, chosen = edited()
    chosen.attribute.append(helper.make_attribute("extra", 3))
    found = compared(old, disguised(new, seed), tmp_path)
    assert list(told(found)) == ["changed"]
    assert [(each.old.op_type, len(each.differences)) for each in found.changed] == [(chosen.op_type, 1)]

    new, graph, chosen = edited()
    insert_before(graph, chosen, op_type := generator.choice(["Relu", "Neg", "Abs"]))
    assert told(compared(old, disguised(new, seed), tmp_path)) == {"added": [op_type]}
    found = compared(disguised(new, seed), old, tmp_path)
    assert (list(told(found)), len(found.removed)) == (["removed"], 1)


@pytest.mark.parametrize("seed", range(4))
def test_twins_that_differ_only_in_what_they_share(tmp_path, seed):
    def twins(alpha):
        nodes = [node("Add", operands, f"t{at}") for at, operands in enumerate(["a a", "b c"])]
        ones = [tensor(name, 1) for name in "abc"]
        return model([*nodes, node("Elu", "x", "y", "elu", alpha=alpha)], initializers=ones)

    assert told(compared(twins(1.0), disguised(twins(2.0), seed), tmp_path)) == {
        "changed": [("elu", "alpha")]
    }


def test_a_long_chain(tmp_path):
    old = model([node("Elu", f"t{at}", f"t{at + 1}", f"n{at}") for at in range(10_000)], "t0", "t10000")
    new = copy.deepcopy(old)
    new.graph.node[6000].attribute.append(helper.make_attribute("alpha", 2.0))
    assert told(compared(old, disguised(new), tmp_path)) == {"changed": [("n6000", "alpha")]}


def test_identical_branches(tmp_path):
    branches = [[node("Relu", "x", f"a{at}"), node("Add", f"a{at} w{at}", f"b{at}")] for at in range(5000)]
    weights = [tensor(f"w{at}", 1) for at in range(5000)]
    old = model([each for branch in branches for each in branch], outputs="", initializers=weights)
    new = copy.deepcopy(old)
    new.graph.initializer[7].CopyFrom(tensor("w7", 2))
    found = told(compared(old, disguised(new), tmp_path))
    assert (list(found), len(found["weights"])) == (["weights"], 1)


@pytest.fixture(scope="module")
def llama():
    return read(real_model("llama32_script")), onnx.load(real_model("llama32_script"))


def test_llama_in_disguise(llama, tmp_path):
    source, proto = llama
    found = compare(source, read(save(disguised(proto), tmp_path)))
    assert (told(found), found.weights_unknown) == ({}, [])
    assert (len(found.nodes), len(found.values)) == (7279, len(source.model.values))


@pytest.mark.parametrize(("edit", "layer"), [("attribute", 0), ("node", 31), ("weight", 17)])
def test_one_edit_to_llama_in_disguise(llama, tmp_path, edit, layer):
    source, new = llama[0], copy.deepcopy(llama[1])
    inside = {each.op_type: each for each in new.graph.node if f"/layers.{layer}/" in each.name}
    if edit == "attribute":
        inside["Softmax"].attribute[0].i = 2
        expected = {"changed": [(inside["Softmax"].name, "axis")]}
    elif edit == "node":
        insert_before(new.graph, inside["MatMul"], "Cast")
        expected = {"added": ["Cast"]}
    else:
        [weight] = (each for each in new.graph.initializer if each.name == inside["MatMul"].input[1])
        weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * 2, weight.name))
        expected = {"weights": [weight.name]}
    assert told(compare(source, read(save(disguised(new), tmp_path)))) == expected


def test_minilm_reads_as_quantised(tmp_path):
    old, new = read(real_model("minilm")), onnx.load(real_model("minilm_q8"))
    # The quantiser keeps the name of each result, which tells what the right partner is.
    names = [value.name for value in read(real_model("minilm_q8")).model.values]
    plain = compare(old, read(real_model("minilm_q8")))
    text = comparison_text(plain)
    assert "36 MatMul were quantised" in text
    assert len(text.splitlines()) < 30
    results = [value for each in old.model.nodes for value in each.outputs]
    assert all(value.name in names for value in results)
    assert [value.name for value in results if plain.values[value].name != value.name] == []

    hidden = compare(old, read(save(disguised(new), tmp_path)))
    assert (hidden.removed, hidden.changed, len(hidden.added)) == (plain.removed, [], len(plain.added))
    assert all(hidden.values[v].producer.op_type == plain.values[v].producer.op_type for v in results)


@pytest.mark.parametrize("path", corpus("binary")[::8])
def test_corpus_models_in_disguise(path, tmp_path):
    """`python -m bench.diff` checks them all."""
    proto = onnx.load(path, load_external_data=False)
    assert told(compared(proto, disguised(proto), tmp_path)) == {}
