import zipfile

import numpy as np
import onnx
import pytest

from tests.build import BOOL, graph, model, node, port, save, tensor
from tests.cost.costing import Answers, answers
from tests.models import corpus
from viewer.edit.stripped import write_stripped
from viewer.formats.onnx import read
from viewer.formats.onnx.wire import sized_record


def parts(root):
    found = [root]
    for part in found:
        found += part.children
    return found


def checked(answered):
    """The answer, once its sums and keys are found to be right."""
    found = answered.bytes()
    for part in parts(found.root):
        assert part.bytes > 0
        assert not part.children or part.bytes == sum(child.bytes for child in part.children)
        assert part.key is None or answered.keys.find(part.key) or answered.structure.find(part.key)
    assert sum(found.by_kind.values()) == found.root.bytes
    return found


def sizes(found):
    return {part.name: part.bytes for part in parts(found.root)}


def layers():
    nodes = [
        node("MatMul", "x onnx::MatMul_1", "a", "/encoder/query/MatMul"),
        node("Relu", "a", "b", "/encoder/query/Relu", doc_string="d" * 3000),
        node("Constant", "", "c", value=tensor("", np.ones((1000, 5)))),
        node("MatMul", "b c", "d", "/head/MatMul"),
        node("Scaler", "d", "y", "/head/Scaler", domain="ai.onnx.ml", scale=[1.0] * 400),
    ]
    proto = model(nodes, initializers=[tensor("onnx::MatMul_1", np.ones((3, 1000)))])
    proto.metadata_props.add(key="vocabulary", value="v" * 5000)
    return proto


def test_each_kind_of_byte_is_with_the_module_that_uses_it(tmp_path):
    found = checked(answers(layers(), tmp_path))
    assert found.root.bytes == (tmp_path / "model.onnx").stat().st_size
    payloads = {
        "encoder.query: MatMul B": 12_000,
        "head: MatMul B": 20_000,
        "head: Scaler scale": 400 * 5,
        "metadata: vocabulary": 5000,
    }
    for name, payload in payloads.items():
        assert 0 < sizes(found)[name] - payload < 40
    assert 22_000 < sizes(found)["head"] < 22_300
    assert 8000 < found.by_kind["metadata"] < 8040


def test_a_weight_in_a_branch_is_not_an_attribute(tmp_path):
    big = graph([node("Add", "x w", "a", "add")], [], "a", [tensor("w", np.ones(5000))])
    choice = node("If", "c", "y", "if", then_branch=big, else_branch=graph([node("Neg", "x", "b")], [], "b"))
    found = checked(answers(model([choice], ["x", port("c", [], BOOL)]), tmp_path))
    assert 20_000 < found.by_kind["weight"] < sizes(found)["if then_branch"] < 20_100
    assert found.by_kind["attribute"] < 60


def test_the_file_is_measured_as_it_was_written(tmp_path):
    """Packed floats take four bytes each, where onnx would write five. The graph comes in two records."""
    attribute = sized_record(1, b"scale") + sized_record(7, bytes(4000))
    scaler = node("Scaler", "x", "y", "s").SerializeToString() + sized_record(5, attribute)
    path = tmp_path / "m.onnx"
    path.write_bytes(model([]).SerializeToString() + sized_record(7, sized_record(1, scaler)))
    found = checked(Answers(read(path)))
    assert (found.root.bytes, sizes(found)["s: Scaler scale"]) == (path.stat().st_size, 4013)


def test_external_data_that_is_padded_shared_or_missing(tmp_path):
    proto = model([node("Sum", "x a b c", "y", "sum")])
    for name, location in (("a", "w.bin"), ("b", "./w.bin"), ("c", "gone.bin")):
        stored = proto.graph.initializer.add(name=name, dims=[100], data_type=1, data_location=1)
        stored.external_data.add(key="location", value=location)
    (tmp_path / "w.bin").write_bytes(bytes(1000))
    found = checked(answers(proto, tmp_path))
    assert found.root.bytes == proto.ByteSize() + 1000 == sum(file.bytes for file in found.files)
    assert sizes(found)["padding and unused data in w.bin"] == 600
    assert found.notes == ["400 B of external data is missing or cut short, and is not shown."]


def test_text_and_archives(tmp_path):
    onnx.save(layers(), text := tmp_path / "m.textproto")
    found = checked(Answers(read(text)))
    assert found.root.bytes == text.stat().st_size == layers().ByteSize() + sizes(found)["text notation"]
    with zipfile.ZipFile(archive := tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.write(save(layers(), tmp_path), "model.onnx")
    found = checked(Answers(read(archive)))
    assert (found.root.bytes, found.files[0].bytes) == (layers().ByteSize(), archive.stat().st_size)
    assert "unpacked" in found.notes[0]


def test_a_copy_without_weights_still_shows_their_size(tmp_path):
    write_stripped(
        answers(layers(), tmp_path).source, copy := tmp_path / "c.onnx", weights=False, traces=False
    )
    found = checked(Answers(read(copy)))
    assert 12_000 < sizes(found)["encoder.query: MatMul B"] < 12_100
    assert "left out of this copy" in found.notes[0]


@pytest.mark.parametrize("path", corpus("binary", "json", "text", "onnxtxt", "tensor"))
def test_the_tree_adds_up_to_the_files(path):
    source = read(path)
    found = checked(Answers(source))
    stored = (tensor.storage for tensor in source.tensors.protos)
    data = {(path.parent / each.location).resolve() for each in stored if each.kind == "external"}
    on_disk = sum(file.stat().st_size for file in {path, *data} if file.is_file())
    if found.root.bytes != on_disk:
        assert source.member or source.encoding == "text"
        assert found.root.bytes > on_disk
        assert "in a file of" in found.notes[1]
