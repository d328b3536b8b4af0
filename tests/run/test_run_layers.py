"""Each layer's own error, beside the accumulated one."""

import numpy as np
import pytest
from pytest import approx

from tests.build import model, node, port, tensor
from tests.run.compared import run
from viewer.run import layers as layers_module


def layers_of(folder, new, old, **options):
    return {
        each["node"]["name"]: each for each in run(folder, new, old, **options)[1]["comparison"]["layers"]
    }


def chain(*factors):
    names = ["x", *(f"t{at}" for at in range(1, len(factors))), "y"]
    nodes = [node("Mul", [names[at], f"w{at}"], [names[at + 1]], f"mul{at}") for at in range(len(factors))]
    return model(nodes, initializers=[tensor(f"w{at}", factor) for at, factor in enumerate(factors)])


@pytest.mark.parametrize("part_nodes", [1, 2, 256])
def test_an_inherited_error_is_not_a_layers_own(tmp_path, monkeypatch, part_nodes):
    monkeypatch.setattr(layers_module, "_PART_NODES", part_nodes)
    found = layers_of(tmp_path, chain(2, 6, 3, 11, 7), chain(2, 4, 3, 10, 7))
    assert list(found)[:2] == ["mul1", "mul3"]
    in_order = [found[f"mul{at}"] for at in range(5)]
    assert [each["own_error"] for each in in_order] == approx([0, 0.5, 0, 0.1, 0], abs=1e-6)
    assert [each["accumulated_error"] for each in in_order] == approx([0, 0.5, 0.5, 0.65, 0.65], abs=1e-6)


def test_the_text_lists_only_the_layers_with_an_error(tmp_path):
    text = run(tmp_path, chain(6, 3), chain(4, 3), form="text")[1]
    rows = text.partition("Layers, the largest own error first")[2].partition("\n\n")[0].splitlines()[2:]
    assert [row.split() for row in rows] == [["mul0", "Mul", "0.5", "0.5"]]


def test_a_q_dq_pair_belongs_to_the_layer_whose_output_it_rounds(tmp_path):
    np.save(given := tmp_path / "x.npy", x := np.float32([[0.1, 0.7, 1.3], [2.2, 0.4, 0.9]]))
    old = model([node("Sqrt", "x", "t", "root"), node("Exp", "t", "y", "exp")])
    pair = [node("QuantizeLinear", "t s z", "q", "q"), node("DequantizeLinear", "q s z", "d", "dq")]
    nodes = [node("Sqrt", "x", "t", "root"), *pair, node("Exp", "d", "y", "exp")]
    new = model(nodes, initializers=[tensor("s", 0.25), tensor("z", 0, np.uint8)])
    found = layers_of(tmp_path, new, old, files=[given])
    root = np.sqrt(x)
    rounding = np.linalg.norm(np.round(root * 4) / 4 - root) / np.linalg.norm(root)
    assert list(found) == ["root", "exp"]
    assert found["root"]["nodes"] == ["n:root", "n:q", "n:dq"]
    assert found["root"]["own_error"] == approx(rounding, rel=1e-4)
    assert found["exp"]["own_error"] == 0 < found["exp"]["accumulated_error"]


def test_a_layer_that_cannot_run_on_the_old_values_has_no_own_error(tmp_path):
    def lookup(index, rows):
        nodes = [
            node("Add", "i offset", "at", "shift"),
            node("Gather", "table at", "row", "gather"),
            node("Neg", "row", "y", "neg"),
        ]
        stored = [tensor("offset", index, np.int64), tensor("table", np.arange(1, rows + 1))]
        return model(nodes, [port("i", [1], 7)], initializers=stored)

    np.save(given := tmp_path / "i.npy", np.int64([0]))
    found = layers_of(tmp_path, lookup(1, 2), lookup(3, 4), files=[given])
    assert list(found) == ["shift", "neg", "gather"]
    assert "own_error" not in found["gather"]
    assert found["gather"]["accumulated_error"] == approx(0.5)
    assert found["neg"]["own_error"] == 0


def test_the_layer_that_makes_a_nan_comes_first_and_later_ones_are_clean(tmp_path):
    found = layers_of(tmp_path, chain(6, np.nan, 3), chain(4, 2, 3))
    assert list(found) == ["mul1", "mul0", "mul2"]
    assert "NaN" in found["mul1"]["note"]
    assert (found["mul2"]["own_error"], found["mul2"].get("note")) == (0, None)


def test_between_two_runtimes_an_exact_layer_has_no_own_error(tmp_path):
    # The runtimes may round Sin differently, but Neg is exact in both.
    wave = model([node("Sin", "x", "t", "sin"), node("Neg", "t", "y", "neg")], [port("x", [4096])])
    found = layers_of(tmp_path, wave, None, against_runtime="reference")
    assert found["neg"]["own_error"] == 0
    assert found["neg"]["accumulated_error"] == found["sin"]["own_error"] < 1e-6
