"""Images and WAV files as inputs, and the views of values that suit them."""

import base64
import json
import wave

import numpy as np
import pytest
from onnx import TensorProto

from tests.build import model, node, opened, port, tensor
from viewer.errors import ViewerError
from viewer.ir.sizes import Sizes
from viewer.run.feeds import make_feeds
from viewer.run.input_files import InputFile
from viewer.tensors import media
from viewer.tensors.elements import HeldElements
from viewer.tensors.slices import TensorSlice

Image = pytest.importorskip("PIL.Image", reason="needs the media extra")
soundfile = pytest.importorskip("soundfile", reason="needs the media extra")
PIXELS = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
COPY = (node("Identity", "x", "y"),)


def fed(path, shape, options="", dtype=TensorProto.FLOAT, nodes=COPY, weights=(), config=None, dims=()):
    if config is not None:
        (path.parent / "preprocessor_config.json").write_text(json.dumps(config))
    source = opened(model(nodes, [port("x", shape, dtype)], initializers=weights), path.parent)
    file = InputFile(str(path), path.name, "", tuple(options.split()))
    feeds = make_feeds(source, Sizes(dims), files=[file])
    return feeds.values["x"], " ".join([feeds.origins["x"], *feeds.notes])


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def test_defaults_are_stated_and_options_override_them(photo):
    array, said = fed(photo, [1, 3, 40, 60])
    np.testing.assert_allclose(array[0], PIXELS.transpose(2, 0, 1) / 255, 1e-6)
    assert "scale=1/255 mean=0 std=1 by default" in said and "does not say how x is normalised" in said
    array, said = fed(photo, ["n", 40, 60, 3], "channels=bgr scale=1 mean=1,2,3 std=2")
    np.testing.assert_allclose(array[0], (PIXELS[..., ::-1] - np.array([1.0, 2, 3])) / 2)
    assert "channels=bgr scale=1 mean=1,2,3 std=2 as set" in said
    assert fed(photo, ["n", 3, "h", "w"], dims=(("h", 20), ("w", 10)))[0].shape == (1, 3, 20, 10)
    padded = fed(photo, [1, 60, 60, 3], "resize=pad", TensorProto.UINT8)[0][0]
    assert padded.dtype == np.uint8 and (padded[10:50] == PIXELS).all() and (padded[:10] == 114).all()


@pytest.mark.parametrize(
    "geometry",
    [{"size": {"shortest_edge": 20}, "crop_size": 16}, {"size": {"shortest_edge": 16}, "crop_pct": 0.8}],
)
def test_a_hugging_face_processor_is_followed(photo, geometry):
    config = {"resample": 3, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2] * 3, **geometry}
    array, said = fed(photo, ["n", "num_channels", "h", "w"], config=config)
    expected = np.asarray(Image.fromarray(PIXELS).resize((30, 20), Image.BICUBIC).crop((7, 2, 23, 18)))
    np.testing.assert_allclose(
        array[0].transpose(1, 2, 0), (expected / 255 - [0.4, 0.5, 0.6]) / 0.2, atol=1e-5
    )
    assert "from preprocessor_config.json" in said
    assert "was not used" in fed(photo, [1, 3, 8, 8], config={"size": "large"})[1]


@pytest.mark.parametrize("is_nested", [True, False])
def test_the_settings_of_a_timm_model_are_followed(photo, is_nested):
    timm = {"input_size": [3, 16, 16], "crop_pct": 0.8, "interpolation": "bicubic"}
    timm |= {"mean": [0.4, 0.5, 0.6], "std": [0.2] * 3}
    (photo.parent / "config.json").write_text(json.dumps({"pretrained_cfg": timm} if is_nested else timm))
    array, said = fed(photo, ["n", 3, "h", "w"])
    expected = np.asarray(Image.fromarray(PIXELS).resize((30, 20), Image.BICUBIC).crop((7, 2, 23, 18)))
    np.testing.assert_allclose(
        array[0].transpose(1, 2, 0), (expected / 255 - [0.4, 0.5, 0.6]) / 0.2, atol=1e-5
    )
    assert "from config.json" in said and "does not say" not in said


def test_a_graph_that_normalises_is_not_normalised_twice(photo):
    nodes, weights = [node("Div", "x a", "t"), node("Sub", "t b", "y")], [tensor("a", 255), tensor("b", 0.5)]
    array, said = fed(photo, [1, 40, 60, 3], nodes=nodes, weights=weights, config={"image_mean": 0.5})
    assert (array[0] == PIXELS).all() and "since the graph normalises" in said
    # This graph makes bytes of its input, so the large mean does not mean that it takes them.
    nodes[0], weights[1] = node("Mul", "x a", "t"), tensor("b", 120)
    np.testing.assert_allclose(
        fed(photo, [1, 40, 60, 3], nodes=nodes, weights=weights)[0][0], PIXELS / 255, 1e-6
    )


def test_rotation_grey_alpha_and_16_bits(tmp_path):
    exif, path = Image.Exif(), tmp_path / "a.png"
    exif[0x0112] = 6
    Image.fromarray(PIXELS).save(path, exif=exif)
    assert (fed(path, [60, 40, 3], "scale=1")[0] == np.rot90(PIXELS, -1)).all()
    Image.fromarray(np.full((8, 8), 1000, np.uint16)).save(path)
    np.testing.assert_allclose(fed(path, [1, 3, 4, 4])[0], 1000 / 65535, 1e-5)
    Image.new("RGBA", (8, 8), (10, 20, 30, 0)).save(path)
    assert (fed(path, [1, 1, 8, 8], "scale=1")[0] == 255).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("colour=red", "not a preprocessing option"),
        ("std=0", "positive"),
        ("scale=1/0", "positive"),
        ("mean=nan", "cannot be"),
        ("mean=1,2", "one for each channel"),
        ("size=9", "size is 8x8"),
        ("layout=nhwc", "has 8 channels"),
    ],
)
def test_bad_options_are_refused(photo, options, message):
    with pytest.raises(ViewerError, match=message):
        fed(photo, [1, 3, 8, 8], options)


def test_huge_and_damaged_files_are_refused(photo, monkeypatch):
    with pytest.raises(ViewerError, match="VIEWER_IMAGE_MEGAPIXELS"):
        fed(photo, [1, 3, "h", "w"], "size=99999")
    photo.write_bytes(photo.read_bytes()[:200])
    with pytest.raises(ViewerError, match="not a whole"):
        fed(photo, [1, 3, 8, 8])
    with pytest.raises(ViewerError, match="not a whole WAV"):
        fed(photo.rename(photo.with_suffix(".wav")), [1, "t"])
    monkeypatch.setenv("VIEWER_IMAGE_MEGAPIXELS", "1")
    Image.new("1", (2000, 2000)).save(photo)
    with pytest.raises(ViewerError, match=r"^a\.png is over 1 megapixels"):
        fed(photo, [1, 3, 8, 8])


def test_stereo_float_audio_is_resampled_without_aliasing(tmp_path):
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(rate) / rate)

    soundfile.write(path := tmp_path / "a.wav", np.c_[tone(440, 44100), tone(15000, 44100)], 44100, "FLOAT")
    array, said = fed(path, ["n", "t"], config={"sampling_rate": 16000})
    np.testing.assert_allclose(array[0, 500:-500], tone(440, 16000)[500:-500] / 2, atol=1e-3)
    assert "2 channels averaged, resampled" in said and "rate=16000 from preprocessor_config.json" in said
    assert fed(path, ["n", "t"], "normalize=yes")[0].std() == pytest.approx(1, 1e-3)
    np.testing.assert_allclose(fed(path, [1, 2, "t"], "rate=44100")[0][0, 1], tone(15000, 44100), atol=1e-6)
    with pytest.raises(ViewerError, match="spectrogram"):
        fed(path, [1, 80, 3000])


def test_pcm_reaches_an_int16_input_unchanged_and_padded(tmp_path):
    with wave.open(str(path := tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(np.array([-32768, 5, 32767], "<i2").tobytes())
    array, said = fed(path, [1, 200], dtype=TensorProto.INT16)
    assert array.tolist() == [[-32768, 5, 32767] + [0] * 197] and "padded with zeros" in said


def held(array):
    return HeldElements(array.dtype.name, array.shape, array.ravel()), TensorSlice(array.shape)


@pytest.mark.parametrize(
    ("shape", "views"),
    [
        ((1, 2, 20, 30), ["tiles", "mask"]),
        ((1, 20, 30, 2), ["tiles", "mask"]),
        ((1, 2, 30, 30), ["tiles"]),
        ((1, 1, 1, 9000), ["audio"]),
        ((1, 84, 8400), []),
        ((1, 1000), []),
    ],
)
def test_views_are_offered_by_shape(shape, views):
    context = media.MediaContext(PIXELS, False)
    assert media.offered(held(np.zeros(shape, np.float32))[0], context)["views"] == views


def test_the_views_hold_the_values():
    maps = np.zeros((1, 2, 4, 6), np.float32)
    maps[0, 1, :1], maps[0, 0, 3, 5] = 7, np.nan
    first, second = media.tiles(*held(maps), False, 0)["tiles"]
    assert base64.b64decode(first["bytes"]) == bytes([0] * 23 + [255])
    assert base64.b64decode(second["bytes"]) == bytes([254] * 6 + [0] * 18) and second["range"] == "0 to 7"
    classes = media.mask(*held(maps.transpose(0, 2, 3, 1)), True, -1, PIXELS)["classes"]
    assert classes == [{"name": "0", "share": 17 / 24}, {"name": "1", "share": 6 / 24}]
    sound = media.audio(*held(np.array([[1, -4, np.nan]], np.float32)))
    assert np.frombuffer(base64.b64decode(sound["bytes"]), "<f4").tolist() == [0.25, -1, 0]
