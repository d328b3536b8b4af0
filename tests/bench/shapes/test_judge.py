"""The check itself must be able to fail."""

import pytest

from bench.shapes.formulas import evaluate
from bench.shapes.judge import Score
from bench.shapes.records import Claim, Run, Seen


def verdict(*claims):
    score = Score()
    for batch, length in (2, 2), (3, 7):
        run = Run({"x": [batch, length]}, {"y": Seen("tensor", "float32", [[batch, length + 1]])})
        score.add(
            {"x": Claim("tensor", "int64", ["b", "n"]), **dict(zip("y", claims, strict=False))},
            run,
            run.values,
        )
    return "wrong" if score.wrong else "complete" if score.complete else "incomplete"


@pytest.mark.parametrize(
    ("dtype", "shape", "expected"),
    [
        ("float32", ["b", "n + 1"], "complete"),
        ("float32", ["b", None], "incomplete"),
        ("float32", ["b", "tokens"], "incomplete"),
        ("float32", None, "incomplete"),
        (None, ["b", "n + 1"], "incomplete"),
        ("float16", ["b", "n + 1"], "wrong"),
        ("float32", ["b", "b + 1"], "wrong"),
        ("float32", [2, None], "wrong"),
        ("float32", ["b"], "wrong"),
        ("float32", ["tokens", "tokens"], "wrong"),
    ],
)
def test_a_claim_must_hold_in_both_runs(dtype, shape, expected):
    assert verdict(Claim("tensor", dtype, shape)) == expected


def test_silence_is_incomplete_and_another_kind_is_wrong():
    assert verdict() == "incomplete"
    assert verdict(Claim("sequence", "float32")) == "wrong"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("(n + 1) // 2", 4),
        ("floor(n/2) + Max(1, n - 9)", 4),
        ("2 * (batch size) + p2o.dim.0", 11),
        ("n2 + 1", None),
        ("n // 0", None),
    ],
)
def test_formulas_are_worked_out(formula, expected):
    assert evaluate(formula, {"n": 7, "batch size": 3, "p2o.dim.0": 5}) == expected
