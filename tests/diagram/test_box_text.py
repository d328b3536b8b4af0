import numpy as np
import pytest

from tests.build import model, node, tensor
from tests.diagram.drawing import Drawing, box, rows
from viewer.diagram.fit import fit_flow


@pytest.mark.parametrize(
    ("taken", "given", "text"),
    [
        (("batch", "sequence", 32), ("batch", 8), "[batch, sequence, 32] → [batch, 8]"),
        (
            ("batch", 3, "height", "width"),
            ("batch", 1024, "h1", "w1"),
            "[batch,3,height,width] → [batch,1024,h1,w1]",
        ),
        (
            ("batch", 3, "past_seq", 64),
            ("batch", 3, "past_seq + seq", 64),
            "→ [batch, 3, past_seq + seq, 64]",
        ),
    ],
)
def test_a_signature_shows_each_name_whole(taken, given, text):
    assert fit_flow(taken, given, 47) == text


def test_the_ends_of_the_integers_are_named(tmp_path):
    ends = tensor("ends", [2**63 - 1, -(2**63)], np.int64)
    starts = tensor("starts", [0, 2**63 - 2], np.int64)
    proto = model([node("Slice", "x starts ends", "y", "it")], "x", "y", [starts, ends])
    expected = ["starts = [0, 9223372036854775806]", "ends = [INT64_MAX, INT64_MIN]"]
    assert rows(box(Drawing(proto, tmp_path).scene(), "n:it")) == expected


def test_the_runtimes_own_operators_name_their_slots(tmp_path):
    norm = node("SkipLayerNormalization", "x x g b", "y", "it", domain="com.microsoft")
    proto = model([norm], "x", "y", [tensor(n, np.ones(30)) for n in "gb"], opsets={"com.microsoft": 1})
    assert rows(box(Drawing(proto, tmp_path).scene(), "n:it")) == ["gamma [30]", "beta [30]"]
