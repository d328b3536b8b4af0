"""Input files as people have them."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.build import model, opened, port
from viewer.errors import ViewerError
from viewer.run.feeds import make_feeds
from viewer.run.input_files import InputFile

BY_POSITION = ["input_0.pb, by position", "input_1.pb, by position"]


def fed(folder, inputs, *paths):
    source = opened(model([], inputs, [inputs[0].name]), folder)
    return make_feeds(source, files=[InputFile(str(path), path.name) for path in paths])


def one(folder, array, dtype, shape=("n",)):
    np.save(path := folder / "given.npy", array)
    return fed(folder, [port("x", shape, dtype)], path).values["x"]


@pytest.mark.parametrize(
    ("inputs", "files", "origins"),
    [
        ("input_1 input_2", {0: "", 1: ""}, BY_POSITION),
        ("input_1 input_2", {0: "input_0", 1: "input_1"}, BY_POSITION),
        ("input_1 input_2", {1: "", 2: ""}, ["input_1.pb", "input_2.pb"]),
        ("input_1 input_2", {1: ""}, ["input_1.pb", None]),
        ("input_1 input_2", {1: "input_2"}, [None, "input_1.pb"]),
        ("input_1 input_2", {0: "input_2", 1: "input_1"}, ["input_1.pb", "input_0.pb"]),
        ("input_1 input_0", {0: "", 1: ""}, ["input_1.pb", "input_0.pb"]),
        ("a b", {1: ""}, [None, "input_1.pb, by position"]),
    ],
)
def test_numbered_files(tmp_path, inputs, files, origins):
    paths = [tmp_path / f"input_{number}.pb" for number in files]
    for path, (number, name) in zip(paths, files.items(), strict=True):
        path.write_bytes(numpy_helper.from_array(np.float32([number]), name).SerializeToString())
    feeds = fed(tmp_path, [port(name, [1]) for name in inputs.split()], *paths)
    for name, origin in zip(inputs.split(), origins, strict=True):
        if origin:
            assert (feeds.origins[name], feeds.values[name].item()) == (origin, int(origin[len("input_")]))
        else:
            assert name in feeds.generated


@pytest.mark.parametrize(
    ("array", "dtype", "words"),
    [
        (np.int64([1, 123456789]), TensorProto.FLOAT, "123456789 would become 123456792"),
        (np.int64([2**53 + 1]), TensorProto.DOUBLE, "would become"),
        (np.int64([257]), TensorProto.BFLOAT16, "257 would become 256"),
        (np.int64([-1]), TensorProto.UINT64, "-1 would become"),
        (np.float32([1.5]), TensorProto.INT64, "1.5 would become 1"),
        (np.float32([np.nan]), TensorProto.INT64, "nan would become"),
        (np.array(["a", None], object), TensorProto.STRING, "missing values"),
        (np.zeros(2, ml_dtypes.float8_e4m3fn), TensorProto.FLOAT, r"astype\('float32'\)"),
        (np.zeros(2, [("a", "f4")]), TensorProto.FLOAT, "each field"),
    ],
)
def test_what_would_change_or_cannot_be_read_is_refused(tmp_path, array, dtype, words):
    with pytest.raises(ViewerError, match=words):
        one(tmp_path, array, dtype)


def test_exact_integers_and_rounded_floats_are_converted(tmp_path):
    assert one(tmp_path, np.int64([2**24, -3]), TensorProto.FLOAT).tolist() == [2**24, -3]
    np.testing.assert_array_equal(one(tmp_path, [0.1, np.nan], TensorProto.FLOAT), np.float32([0.1, np.nan]))


@pytest.mark.parametrize("kind", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "int4"])
def test_a_type_that_numpy_saves_without_its_name(tmp_path, kind):
    array = np.array([1, -2], getattr(ml_dtypes, kind))
    found = one(tmp_path, array, helper.np_dtype_to_tensor_dtype(array.dtype))
    assert (found.dtype, found.astype(np.float32).tolist()) == (array.dtype, [1, -2])


def test_bfloat16_feeds_a_float_input(tmp_path):
    assert one(tmp_path, np.array([1, -2], ml_dtypes.bfloat16), TensorProto.FLOAT).tolist() == [1, -2]


def test_columns_of_python_strings_as_pandas_gives_them(tmp_path):
    assert one(tmp_path, np.array(["a", "é"], object), TensorProto.STRING, ["n", 1]).tolist() == [
        ["a"],
        ["é"],
    ]
    table = np.asfortranarray(np.array([["a", "b"], ["c", "d"]], object))
    assert one(tmp_path, table, TensorProto.STRING, [2, 2]).tolist() == table.tolist()


def test_a_pickled_object_is_never_built(tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "built"), "w")

    with pytest.raises(ViewerError, match="never loaded"):
        one(tmp_path, np.array([Marker()]), TensorProto.STRING)
    assert not (tmp_path / "built").exists()


def test_an_extra_array_is_left_out_and_named(tmp_path):
    np.savez(path := tmp_path / "batch.npz", x=np.float32([4]), labels=np.array([{"cat": 1}]))
    feeds = fed(tmp_path, [port("x", [1])], path)
    assert (feeds.values["x"].tolist(), feeds.origins["x"]) == ([4], "batch.npz, array x")
    assert feeds.notes == ["Not used from batch.npz, as no input matches: labels."]
    with pytest.raises(ViewerError, match="Its inputs are image"):
        fed(tmp_path, [port("image", [1])], path)
