"""A change is planted in a random model. ONNX Runtime, running both whole, says whether it matters."""

import copy
import os
import random

import numpy as np
import pytest

from tests.build import model, node, port, tensor
from tests.run.compared import run
from viewer.runtimes.libraries import import_runtime

CASES = int(os.environ.get("VIEWER_PLANTED_CASES", "4"))
SHAPE = (4, 4)
INPUTS = ("x", "other", "past_state")
UNARY = ("Relu", "Abs", "Neg", "Tanh", "Sigmoid", "Softmax", "Transpose")
BINARY = ("Add", "Sub", "Mul", "MatMul", "Max")


class Plan:
    """Steps are [operator, operands, result]. `outputs` maps each output's name to the value that it is."""

    def __init__(self, rng):
        self.weights = {
            f"w{n}": np.random.default_rng(rng.getrandbits(32)).normal(size=SHAPE) for n in range(2)
        }
        self.steps, known = [], list(INPUTS)
        for number in range(rng.randint(3, 7)):
            op = rng.choice(rng.choice((UNARY, BINARY)))
            second = [rng.choice([*known, *self.weights])] if op in BINARY else []
            self.steps.append([op, [rng.choice(known[-2:]), *second], f"v{number}"])
            known.append(f"v{number}")
        self.outputs = {"y": known[-1], "z": rng.choice(known[len(INPUTS) : -1])}

    def proto(self):
        names = {value: name for name, value in self.outputs.items()}
        nodes = [
            node(op, [names.get(v, v) for v in reads], [names.get(to, to)]) for op, reads, to in self.steps
        ]
        stored = [tensor(name, held) for name, held in self.weights.items()]
        return model(nodes, *([port(n, SHAPE) for n in each] for each in (INPUTS, self.outputs)), stored)


def append(plan, rng, op=None):
    plan.steps.append([op or rng.choice(UNARY), [plan.outputs["y"]], "last"])
    plan.outputs["y"] = "last"


def remove(plan, rng):
    removable = [step for step in plan.steps if step[2] != plan.outputs["z"]]
    _, (kept, *_), gone = step = rng.choice(removable)
    if gone == plan.outputs["y"] and kept in (*INPUTS, plan.outputs["z"]):
        step[:2] = "Identity", [kept]
        return
    plan.steps.remove(step)
    plan.outputs = {name: kept if value == gone else value for name, value in plan.outputs.items()}
    for each in plan.steps:
        each[1] = [kept if name == gone else name for name in each[1]]


def rewire(plan, rng):
    at = rng.randrange(len(plan.steps))
    reads = plan.steps[at][1]
    reads[rng.randrange(len(reads))] = rng.choice([*INPUTS, *(step[2] for step in plan.steps[:at])])


def scale(plan, rng):
    used = [name for name in plan.weights if any(name in step[1] for step in plan.steps)]
    plan.weights[rng.choice(used or ["w0"])] *= rng.choice((1.1, -1, 2))


def swap_inputs(plan, rng):
    one, other = rng.sample(INPUTS, 2)
    for step in plan.steps:
        step[1] = [{one: other, other: one}.get(name, name) for name in step[1]]


def add_identity(plan, rng):
    append(plan, rng, "Identity")


def rename_outputs(plan, _):
    plan.outputs = {f"new_{name}": value for name, value in plan.outputs.items()}


def reorder_outputs(plan, _):
    plan.outputs = dict(reversed(plan.outputs.items()))


def add_unused_nan(plan, _):
    plan.steps += [["Neg", ["x"], "negative"], ["Log", ["negative"], "unused"]]


def negate_twice(plan, rng):
    op, reads, result = plan.steps[at := rng.randrange(len(plan.steps))]
    plan.steps[at : at + 1] = [[op, reads, "a"], ["Neg", ["a"], "b"], ["Neg", ["b"], result]]


def largest_error(old, new):
    load, rng = import_runtime("onnxruntime").InferenceSession, np.random.default_rng(0)
    sessions = [load(each.SerializeToString()) for each in (old, new)]
    errors = []
    for _ in range(5):
        feed = {name: rng.standard_normal(SHAPE, np.float32) for name in INPUTS}
        pairs = zip(*(session.run(None, feed) for session in sessions), strict=True)
        errors += [np.linalg.norm(a - b) / (np.linalg.norm(a) or 1) for a, b in pairs]
    return max(errors)


def planted(change, seed):
    rng = random.Random(f"{change.__name__} {seed}")
    old = Plan(rng)
    change(new := copy.deepcopy(old), rng)
    return old.proto(), new.proto()


@pytest.mark.parametrize("change", [append, remove, rewire, scale, swap_inputs])
def test_a_change_in_the_real_outputs_gives_status_1(tmp_path, change):
    pairs = ((seed, planted(change, seed)) for seed in range(20 * CASES))
    differing = ((seed, pair) for seed, pair in pairs if largest_error(*pair) > 1e-2)
    for _ in range(3 * CASES):
        seed, (old, new) = next(differing)
        assert run(tmp_path, new, old)[0] == 1, seed


@pytest.mark.parametrize(
    "change", [add_identity, rename_outputs, reorder_outputs, add_unused_nan, negate_twice]
)
def test_a_harmless_change_gives_status_0(tmp_path, change):
    for seed in range(CASES):
        old, new = planted(change, seed)
        assert run(tmp_path, new, old)[0] == 0, seed
