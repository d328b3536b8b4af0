"""A short, seeded turn of each target of scripts/fuzz, and the inputs with which it found faults."""

import struct
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from bench.fuzz.targets import TARGETS
from viewer.edit.shared_copy import opened_copy
from viewer.errors import ViewerError
from viewer.formats.registry import open_document

RECURSIVE = "7#v=1&{}=n:call>" + "n:again>" * 3000 + "n:relu"
FOUND = {
    "links": {
        "0#q=\ud800": "link drawn",
        "0#at=v:x,1,1,1.7976e308": "link drawn",
        RECURSIVE.format("root"): "link drawn",
        RECURSIVE.format("sel"): "link drawn",
    },
    "search": {
        # With a pattern for numbers that backtracks, this takes hours.
        "value:" + "1" * 300_000 + "x": "nothing found",
        "/" + "a" * 70_000 + "/": "refused",
    },
}
EXPECTED = {
    **{name: {"opened", "refused"} for name in ("reader", "ort", "openvino", "tflite")},
    "links": {"link drawn", "request refused"},
    "search": {"found", "nothing found"},
}


@pytest.mark.parametrize(
    ("name", "turns"),
    [("reader", 300), ("ort", 60), ("openvino", 100), ("tflite", 100), ("links", 200), ("search", 1500)],
)
def test_only_our_own_errors_come_out(tmp_path, name, turns):
    draw = Random(1)
    with closing(TARGETS[name](tmp_path)) as target:
        for text, outcome in FOUND.get(name, {}).items():
            assert target.check(text.encode(errors="surrogatepass")) == outcome
        seeds = target.seeds()
        seen = Counter(target.check(target.mutate(draw.choice(seeds), draw)) for _ in range(turns))
    assert all(seen[outcome] > turns / 50 for outcome in EXPECTED[name]), seen


def test_a_fault_fails_the_run_and_its_input_is_saved(tmp_path, monkeypatch):
    pytest.importorskip("atheris")
    # Every Python that starts gets a parser which drops what it has read.
    (tmp_path / "sitecustomize.py").write_text(
        "from viewer.formats.onnx import wire\nwire.scan = lambda *_: wire.Scan(b'', [])"
    )
    root = Path(__file__).parents[3]
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{root}")
    flags = ["--only", "reader", "--seconds", "0", "--failures", tmp_path]
    done = subprocess.run([sys.executable, "-m", "bench.fuzz", *flags], capture_output=True, text=True)
    assert done.returncode == 1
    (traceback,) = (each for each in tmp_path.glob("reader-*.txt") if "else than onnx" in each.read_text())
    assert traceback.with_suffix("").read_bytes() in TARGETS["reader"](tmp_path).seeds()


def test_damage_that_only_the_shared_copy_reads_is_our_own_error(tmp_path):
    schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
    from tests.formats.tflite.build import File

    file = File()
    blockwise = schema.QuantizationParametersT(scale=[1.25], detailsType=2)  # Opening skips its scales.
    file.main.output(file.main.input("x", [1], quantization=blockwise))
    whole, vector = file.pack(), struct.pack("<If", 1, 1.25)
    assert vector in whole
    (path := tmp_path / "m.tflite").write_bytes(whole.replace(vector, struct.pack("<If", 1 << 20, 1.25)))
    document = open_document(path)
    with pytest.raises(ViewerError, match="damaged"), opened_copy(document):
        pass
