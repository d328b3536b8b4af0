import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from viewer.shapes.formula import highest, lowest, maximum, minimum, symbol, unknown
from viewer.shapes.notation import parsed, written

A, B = symbol("a"), symbol("b")
OPERATORS = [(each, each) for each in (operator.add, operator.sub, operator.mul, operator.floordiv)]
OPERATORS += [(operator.mod, operator.mod), (minimum, min), (maximum, max)]
TREES = st.recursive(
    st.sampled_from(["a", "b", "a", -3, -1, 0, 1, 2, 3, 4, 6]),
    lambda inner: st.tuples(st.sampled_from(OPERATORS), inner, inner),
    max_leaves=7,
)


def evaluate(tree, names, side):
    if isinstance(tree, tuple):
        return tree[0][side](evaluate(tree[1], names, side), evaluate(tree[2], names, side))
    return names.get(tree, tree)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(TREES)
def test_a_formula_agrees_with_python_at_every_size(tree):
    for a in range(6):
        for b in (0, 1, 2, 7):
            try:
                expected = evaluate(tree, {"a": a, "b": b}, 1)
            except ZeroDivisionError:
                continue
            size = evaluate(tree, {"a": A, "b": B}, 0)
            assert lowest(size) <= expected <= highest(size)
            if (text := written(size)) is not None:
                assert eval(str(text), {"a": a, "b": b}) == expected, text


def test_formulas_come_out_simple():
    assert written(B + A) == "a + b"
    assert written(((A - 1) // 2 + 1 - 1) // 2 + 1) == "(a + 3) // 4"
    assert written(A + (7 - A % 7) % 7) == "7 * ((a + 6) // 7)"
    assert (A * B * 384) // (B * 32 * A) == 12
    assert (A * A + A * B) // (A + B) == A
    assert maximum(A, minimum(A, 512)) == A
    assert written(2 * symbol("batch size")) == "2 * (batch size)"
    assert parsed("b + 2*a", {"a": A, "b": B}) == A + A + B
    assert parsed("a + c", {"a": A}) is None


def test_an_unknown_equals_only_itself():
    size = unknown()
    assert size - size == 0
    assert written(size - unknown()) is None


def test_a_formula_cannot_grow_without_bound():
    size = A + B
    for _ in range(200):
        size = size * size + 1
    assert written(size) is None
