"""Inputs from files and from a seed."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from tests.build import model, node, opened, port, tensor
from viewer.errors import ViewerError
from viewer.ir.sizes import Sizes
from viewer.run.feeds import make_feeds
from viewer.run.input_files import InputFile

INT64 = TensorProto.INT64


@pytest.fixture
def decoder(tmp_path):
    inputs = [
        port("input_ids", ["batch", "sequence"], INT64),
        port("attention_mask", ["batch", "past_sequence + 1"], INT64),
        port("position_ids", ["batch", "sequence"], INT64),
        port("past_key_values.0.key", ["batch", 2, "past_sequence", 4]),
    ]
    table = tensor("table", np.zeros((5, 4)))
    return opened(model([node("Gather", "table input_ids", "y")], inputs, initializers=[table]), tmp_path)


@pytest.fixture
def adder(tmp_path):
    return opened(model([node("Add", "a b", "y")], [port("a", ["n", 3]), port("b", ["n", 3])]), tmp_path)


def file_of(path, input=""):
    return InputFile(str(path), path.name, input)


def test_a_decoder_gets_ids_in_its_table_and_a_mask_over_past_and_present(decoder):
    fed = make_feeds(decoder, Sizes(dims=(("past_sequence", 3), ("sequence", 200)))).values
    assert set(fed["input_ids"].ravel()) == {0, 1, 2, 3, 4}
    assert fed["attention_mask"].tolist() == [[1] * 203]
    assert fed["position_ids"].tolist() == [list(range(3, 203))]
    assert fed["past_key_values.0.key"].shape == (1, 2, 3, 4)
    assert fed["past_key_values.0.key"].std() > 0.1


def test_a_cache_is_random_and_not_empty_unless_its_size_is_given(decoder):
    fed = make_feeds(decoder).values
    assert (fed["past_key_values.0.key"].shape, fed["attention_mask"].shape) == ((1, 2, 8, 4), (1, 24))
    assert fed["past_key_values.0.key"].std() > 0.1
    empty = make_feeds(decoder, Sizes(dims=(("past_sequence", 0),))).values
    assert empty["past_key_values.0.key"].shape == (1, 2, 0, 4)


def test_the_seed_decides(adder):
    one, same, other = (make_feeds(adder, seed=seed).values for seed in (1, 1, 2))
    assert np.array_equal(one["a"], same["a"])
    assert not np.array_equal(one["a"], other["a"])
    assert not np.array_equal(one["a"], one["b"])


@pytest.mark.parametrize("form", ["named", "chosen", "npz", "pb", "numbered", "fortran"])
def test_a_file_gives_its_input_and_the_sizes_of_the_others(adder, tmp_path, form):
    array = np.arange(12, dtype=np.float32).reshape(4, 3)
    names = {"named": "b.npy", "fortran": "b.npy", "npz": "f.npz", "pb": "f.pb", "numbered": "input_1.pb"}
    path = tmp_path / names.get(form, "f.npy")
    if path.suffix == ".pb":
        path.write_bytes(numpy_helper.from_array(array, "b" * (form == "pb")).SerializeToString())
    elif form == "npz":
        np.savez_compressed(path, b=array)
    else:
        np.save(path, np.asfortranarray(array.astype(">f8")) if form == "fortran" else array)
    fed = make_feeds(adder, files=[file_of(path, "b" * (form == "chosen"))]).values
    np.testing.assert_array_equal(fed["b"], array, strict=True)
    assert fed["a"].shape == (4, 3)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.npy", np.array([{"a": 1}], object), "pickled"),
        ("a.npy", np.zeros((2, 4), np.float32), r"holds float32\[2, 4\], but the input a is float32\[n, 3\]"),
        ("a.npy", np.full((2, 3), 1e300), "do not fit"),
        ("c.npy", np.zeros((2, 3), np.float32), "Its inputs are a, b"),
        ("a.npy", b"\x93NUMPY\x01", "not a whole"),
        ("a.npz", b"PK\x03\x04 cut short", "not a whole"),
        ("a.pb", b"", "not a whole"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(adder, tmp_path, name, content, words):
    path = tmp_path / name
    path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
    with pytest.raises(ViewerError, match=words):
        make_feeds(adder, files=[file_of(path)])
