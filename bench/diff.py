"""`python -m bench.diff`: every corpus model equals its disguised copy, and time grows with the model."""

import sys
import tempfile
import time
from pathlib import Path

import onnx
from onnx import ModelProto, helper

from bench.disguise import disguised
from viewer.compare.diff import Comparison, compare
from viewer.errors import ViewerError
from viewer.formats.onnx import read

_SHARED = Path(__file__).resolve().parents[2] / "shared"
_WORST_GROWTH = 2.0
"""The time a node takes in the larger model, over that in the smaller."""


def _timed(old: ModelProto, new: ModelProto, folder: Path) -> tuple[Comparison, float]:
    """Also the processor time for each node."""
    (folder / "old.onnx").write_bytes(old.SerializeToString())
    (folder / "new.onnx").write_bytes(new.SerializeToString())
    before, after = read(folder / "old.onnx"), read(folder / "new.onnx")
    start = time.process_time()
    found = compare(before, after)
    return found, (time.process_time() - start) / max(len(before.model.nodes), 1)


def _generated(count: int, in_a_row: bool) -> ModelProto:
    nodes = [
        helper.make_node("Elu", [f"t{at if in_a_row or at % 2 else 0}"], [f"t{at + 1}"])
        for at in range(count)
    ]
    return helper.make_model(helper.make_graph(nodes, "g", [helper.make_empty_tensor_value_info("t0")], []))


def _edited(proto: ModelProto) -> ModelProto:
    new = disguised(proto)
    chosen = next(node for node in new.graph.node if node.input)
    chosen.attribute.append(helper.make_attribute("extra", 1))
    return new


def _grows_in_line(folder: Path) -> bool:
    pairs = {
        "a chain of 2,500, then 10,000": [_generated(count, True) for count in (2500, 10_000)],
        "1,250 identical branches, then 5,000": [_generated(count, False) for count in (2500, 10_000)],
    }
    llamas = [_SHARED / f"models/llama{layers}_script.onnx" for layers in (32, 80)]
    if all(path.exists() for path in llamas):
        pairs["llama32_script, then llama80_script"] = [onnx.load(path) for path in llamas]
    ratios = []
    for name, protos in pairs.items():
        small, large = (_timed(proto, _edited(proto), folder)[1] for proto in protos)
        ratios.append(large / small)
        print(f"{name}: {small * 1e6:.0f} and {large * 1e6:.0f} µs a node, ratio {ratios[-1]:.2f}")
    return max(ratios) <= _WORST_GROWTH


def _corpus_equals_itself(folder: Path) -> bool:
    compared, wrong = 0, []
    for path in sorted((_SHARED / "corpus").glob("*/*")):
        try:
            source = read(path)
        except ViewerError:
            continue
        compared += 1
        if not compare(source, read(path)).is_empty:
            wrong.append(f"{path.name} differs from itself")
        proto = onnx.load(path, load_external_data=False) if _is_binary(path) else source.proto
        if not _timed(proto, disguised(proto), folder)[0].is_empty:
            wrong.append(f"{path.name} differs from its disguised copy")
    print(f"{compared} corpus files, {len(wrong)} wrong", *wrong, sep="\n")
    return not wrong


def _is_binary(path: Path) -> bool:
    from google.protobuf.message import DecodeError

    try:
        return path.suffix == ".onnx" and bool(ModelProto.FromString(path.read_bytes()).HasField("graph"))
    except DecodeError:
        return False


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        results = [_grows_in_line(Path(name)), _corpus_equals_itself(Path(name))]
    sys.exit(0 if all(results) else 1)
