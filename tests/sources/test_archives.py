import gzip
import re
import tempfile

import numpy as np
import pytest

from tests.build import model, named, tensor
from tests.forms import ARCHIVES, TEXT_FORMS, WEIGHTS, external, tarred, with_data, zipped
from viewer.errors import ViewerError
from viewer.formats.choose import choose_models, model_files
from viewer.formats.onnx import read


@pytest.fixture
def unpacked(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    def opened(content):
        (tmp_path / "packed").write_bytes(content)
        return read(tmp_path / "packed", confine=True)

    yield opened
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("form", ARCHIVES)
def test_a_model_with_its_data(unpacked, form):
    source = unpacked(ARCHIVES[form](with_data()))
    assert (source.member, source.missing_files) == ("export/net.onnx", [])
    assert named(source, "w").initializer.elements() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize("count", [5000, 500_000])
@pytest.mark.parametrize("form", ARCHIVES)
def test_weights_inside_a_member(unpacked, form, count):
    weights = tensor("w", np.arange(count) % 251)
    content = model([], "", "w", [weights]).SerializeToString()
    source = unpacked(ARCHIVES[form]({"LICENSE": b"odd", "./m": content, "z": b"after"}))
    stored = named(source, "w").initializer
    assert source.tensors.filled(source.tensor_proto(stored), stored.storage).raw_data == weights.raw_data


def test_a_gz_has_its_data_beside_it_and_may_be_text(unpacked, tmp_path):
    (tmp_path / "w.bin").write_bytes(WEIGHTS)
    assert named(unpacked(gzip.compress(external("w.bin"))), "w").initializer.elements() == [0.5, 1.5, 2.5]
    text = TEXT_FORMS["json"](model([], "", "w", [tensor("w", [7])]))
    assert named(unpacked(gzip.compress(text.encode())), "w").initializer.elements() == [7]


def test_links_and_paths_that_lead_out_are_left_out(unpacked, tmp_path):
    (secret := tmp_path / "secret").write_bytes(WEIGHTS)
    source = unpacked(tarred({"m.onnx": external("w.bin"), "w.bin": str(secret), "../out": b"x"}))
    assert source.missing_files == ["w.bin"]
    source = unpacked(zipped({"m.onnx": external("../out"), "../out": WEIGHTS}))
    assert "outside" in named(source, "w").initializer.storage.problem
    assert not (tmp_path / "out").exists()


LARGE = external("w.bin") + bytes(2**21)
REFUSED = {
    "zip limit": (zipped({"m.onnx": LARGE}), "more than 1 MB.*VIEWER_UNPACKED_MB"),
    "tar limit": (tarred({"m.onnx": LARGE}), "more than 1 MB"),
    "gz limit": (gzip.compress(LARGE), "more than 1 MB"),
    "zip cut": (zipped(with_data())[:-30], "cut short"),
    "tar cut": (tarred(with_data())[:-6], "cut short"),
    "gz cut": (gzip.compress(external("w"))[:-12], "cut short"),
    "zip version": (re.sub(rb"(PK\x01\x02..).", rb"\1" + b"\xff", zipped({"m.onnx": "m"})), "damaged"),
    "no name": (zipped({"@": "m"}).replace(b"@", b"\0"), "no model|damaged"),
    "empty": (zipped({}), "no model in packed"),
    "other files": (zipped({"a.txt": "a", "b.txt": "b"}), "no model in packed"),
    "nested": (zipped({"a.zip": zipped(with_data())}), "archive within an archive"),
    "torch": (zipped({"m/data/0": bytes(9), "m/data.pkl": b"\x80\x02"}), "PyTorch"),
    "keras": (zipped({"metadata.json": "{}", "config.json": "{}", "model.weights.h5": ""}), "Keras"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals(unpacked, monkeypatch, case):
    monkeypatch.setenv("VIEWER_UNPACKED_MB", "1")
    content, cause = REFUSED[case]
    with pytest.raises(ViewerError, match=cause):
        unpacked(content)


def test_only_archives_with_a_model_are_offered(tmp_path):
    for name, pack in ARCHIVES.items():
        (tmp_path / name).write_bytes(pack(with_data()))
        (tmp_path / f"a {name} of notes").write_bytes(pack({"notes.txt": b"hello"}))
    (tmp_path / "gz").write_bytes(gzip.compress(external("w")))
    assert [path.name for path in model_files(tmp_path)] == ["gz", "tar", "tgz", "zip"]
    assert choose_models(tmp_path.glob("*zip*"))[0].name == "zip"
