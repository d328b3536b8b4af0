import numpy as np
import pytest

from tests.build import tensor
from tests.tensors.asking import asker
from viewer.errors import ViewerError

CUBE = np.arange(120, dtype=np.float32).reshape(4, 5, 6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1", CUBE[1]), ("[..., -1]", CUBE[..., -1]), ("::-2, 1:99, 3", CUBE[::-2, 1:, 3]), ("2:2", CUBE[2:2])],
)
def test_slices_are_numpys(tmp_path, text, expected):
    ask = asker(tmp_path, tensor("w", CUBE))
    assert np.array_equal(ask.array(slice=text), expected)
    assert list(map(float, ask("grid", slice=text)["stored"])) == expected.ravel().tolist()


@pytest.mark.parametrize("text", ["4", "::0", "a", "0,0,0,0", "1,,2"])
def test_bad_slices(tmp_path, text):
    with pytest.raises(ViewerError) as refusal:
        asker(tmp_path, tensor("w", CUBE))("grid", slice=text)
    assert refusal.value.code == "bad_slice"


def test_statistics_and_heat_map(tmp_path):
    array = np.random.default_rng(0).normal(5, 2, (480, 320)).astype(np.float32)
    array[0, :4], array[-1, -1] = [np.nan, np.inf, -np.inf, 0], -50
    finite = array[np.isfinite(array)].astype(np.float64)
    ask = asker(tmp_path, tensor("w", array))
    found, heat = ask("statistics"), ask("heat")
    assert [found[name] for name in ("nans", "infinities", "zeros", "min")] == ["1", "2", "1", "-50"]
    assert (found["mean"], found["deviation"]) == (f"{finite.mean():.6g}", f"{finite.std():.6g}")
    assert list(map(int, found["bins"])) == np.histogram(finite, 64)[0].tolist()
    assert (heat["broken"], heat["cells"][-1], heat["cells"][2]) == ([0, 1], -50, array[:3, 4:6].max())


def test_extreme_numbers_stay_exact(tmp_path):
    ask = asker(tmp_path, tensor("w", [2**64 - 1, 2**64 - 3], np.uint64), tensor("d", [-1e308, 1e308], float))
    assert ask("grid")["stored"] == [str(2**64 - 1), str(2**64 - 3)]
    assert (ask("statistics")["deviation"], ask("statistics")["bins"]) == ("1", ["1", "0", "1"])
    assert ask("statistics", "v:d")["deviation"] == "1e+308"
