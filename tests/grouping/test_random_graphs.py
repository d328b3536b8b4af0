import random

import pytest

from tests.grouping.trees import built, groups
from viewer.grouping import Group

UNARY = ["Relu", "Sqrt", "Neg", "Sigmoid", "Shape", "Tanh", "Erf", "Identity"]
BINARY = ["Add", "Mul", "MatMul", "Div", "Concat"]
SCOPES = ["", "/", "/a/", "/a/b/", "/l.0/", "/l.1/", "/l.2/", "/l.1/fc/", "/l.1_1/"]


@pytest.mark.parametrize("seed", range(60))
def test_any_wiring_and_naming_gives_a_whole_tree(tmp_path, seed):
    chance = random.Random(seed)
    count, scopes = chance.randint(1, 120), SCOPES[: chance.choice([1, 4, 9])]
    ahead = chance.choice([0, 0, 0, 2])  # Reading ahead makes cycles.
    lines = []
    for i in range(count):
        operator = chance.choice(UNARY + BINARY)
        near = ["w", *(f"h{at}" for at in range(max(0, i - 2), min(i + ahead, count) + 1))]
        operands = ", ".join(chance.choices(near, k=1 + (operator in BINARY)))
        lines.append(f'["{chance.choice(scopes)}n{i}"] h{i + 1} = {operator} ({operands})')
    model, structure = built(tmp_path, lines, {"w": (2,)}, inputs="h0", outputs=f"h{count}")
    top = structure.children(model.main)
    placed = [node for item in top for node in (item.nodes() if isinstance(item, Group) else [item])]
    assert sorted(node.index for node in placed) == list(range(count))
    for group in groups(structure, model.main):
        assert structure.find(structure.key(group)) == (group, ())
        assert group.parameters in (0, 2)


LAYERS = ["Conv", "Conv", "MatMul", "Add", "Mul", "Concat", "Gather", "Where", "Sum", "Attention"]
STEPS = ["Relu", "Softmax", "Sigmoid", "GlobalAveragePool", "MaxPool <strides = 2>", "Transpose", "Slice"]


@pytest.mark.parametrize("seed", range(40))
def test_every_group_of_a_random_network_has_a_caption(tmp_path, seed):
    chance = random.Random(seed)
    unit = [
        (
            chance.choice(LAYERS + STEPS),
            [chance.choice([0, 0, 0, 1, 3, -1]), chance.choice([None, None, 0, 2])],
        )
        for _ in range(chance.randint(2, 14))
    ]
    steps, scopes = unit * chance.randint(2, 6), SCOPES[: chance.choice([1, 1, 9])]
    lines = []
    for i, (operator, reach) in enumerate(steps):
        names = [
            "w" if back is None else f"h{max(0, i - back)}" for back in reach[: 1 + (operator in LAYERS)]
        ]
        lines.append(
            f'["{scopes[i * len(scopes) // len(steps)]}n"] h{i + 1} = {operator} ({", ".join(names)})'
        )
    model, structure = built(tmp_path, lines, {"w": (2, 2, 1, 1)}, inputs="h0", outputs=f"h{len(steps)}")
    for group in groups(structure, model.main):
        assert structure.find(structure.key(group)) == (group, ())
        assert structure.captions.name(group)
        assert structure.captions.kind(group) != structure.captions.name(group)
