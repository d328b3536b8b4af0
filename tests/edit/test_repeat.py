"""The copied command and Python code write the same bytes as the list of edits that they come from."""

import base64
import io
import json
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.build import INT64, model, node, port, save, tensor
from viewer.api import edits
from viewer.cli.edit import add_flags
from viewer.edit.changes import EDITS
from viewer.edit.repeat import as_command, as_python
from viewer.queries import editing
from viewer.queries.session import Session

ODD = ['it\'s $(a) `b` "c" \\ é', "-x", "a=b", "two\nlines", " ", "@a", "~"]


def npy(values):
    np.save(stream := io.BytesIO(), np.float32(values))
    return stream.getvalue()


def dropped(values):
    return {"target": "two", "file": "v.npy", "npy": base64.b64encode(npy(values)).decode()}


CASES = {
    "rename": [{"old": "act", "new": name} for name in ODD],
    "set_attribute": [
        *({"node": "act", "name": "alpha", "value": each} for each in (0.5, "0.5", "1e-3", "inf")),
        {"node": "conv", "name": "dilations", "value": "1,1", "type": "ints"},
        {"node": "conv", "name": "auto_pad", "value": "VALID"},
    ],
    "delete_attribute": [{"node": "act", "name": "alpha"}],
    "set_dims": [
        {"dims": {"n": 2}},
        {"shapes": {"x": ["batch", 2, None, 4]}},
        {"dynamic": [{"axis": 0, "name": "b", "input": "x"}]},
        {"dims": {"n": 2}, "shapes": {"k": []}},
    ],
    "set_input_values": [{"values": {"k": "3"}}],
    "add_output": [{"value": "c"}],
    "remove_output": [{"value": "k2"}],
    "remove_node": [{"node": "act"}, {"node": "scale", "input": "a"}],
    "set_metadata": [{"key": each, "value": each} for each in ODD],
    "delete_metadata": [{"key": "note"}],
    "set_field": [{"field": "model_version", "value": 3}],
    "store_shapes": [{}],
    "remove_initializer_inputs": [{}],
    "remove_waste": [{}, {"rules": ["dead-node"]}],
    "fold_batch_norm": [{}],
    "simplify": [{}],
    "convert_opset": [{"opset": 19}],
    "extract": [{"nodes": ["act"]}],
    "insert_node": [
        {"value": "a", "op_type": "Add", "inputs": ["-1.5"], "consumer": "scale", "name": "new"},
        {"value": "a", "op_type": "Mine", "domain": "my.ops", "attributes": {"z:ints": [1], "a": "b c"}},
    ],
    "rewire": [{"node": "scale", "input": each, "value": "c"} for each in (0, "A")],
    "set_constant": [
        {"target": "two", "values": "3"},
        {"target": "scale", "input": 1, "values": "4"},
        dropped(5),
    ],
    "join": [{"model": "second.onnx", "connections": {"p": "y"}}],
    "replace": [{"nodes": ["act", "scale"], "op_type": "Mine", "domain": "my.ops", "attributes": {"k": 2}}],
    "replace_pattern": [{"pattern": "SiLU", "op_type": "Mine", "domain": "my.ops"}],
    "convert_to_float16": [{}, {"keep": ["act"]}],
    "set_element_type": [{"value": "k", "type": "int32"}],
    "make_nhwc": [{"input": "x"}],
}
LISTS = [[{"edit": tag} | fields] for tag, cases in CASES.items() for fields in cases] + [
    [{"edit": "set_dims", "shapes": {"x": [size, 2, 4, 4]}} for size in (2, "m")],
    [{"edit": "set_constant"} | dropped(each) for each in (5, 6)],
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    nodes = [
        node("Conv", "x w", "c", "conv"),
        node("BatchNormalization", "c one one one one", "b", "norm"),
        node("LeakyRelu", "b", "a", "act", alpha=0.25),
        node("Mul", "a two", "s", "scale"),
        node("Sigmoid", "s", "g", "gate"),
        node("Mul", "s g", "y", "gated"),
        node("Neg", "k", "k2", "negate"),
        node("Abs", "x", "unused", "dead"),
    ]
    image = ("n", 2, 4, 4)
    ports = [[port(big, image), port(small, (), INT64)] for big, small in (("x", "k"), ("y", "k2"))]
    proto = model(
        nodes, *ports, [tensor("w", np.ones((2, 2, 1, 1))), tensor("one", [1, 1]), tensor("two", 2)]
    )
    proto.metadata_props.add(key="note", value="text")
    save(proto, tmp_path, "-my model.onnx")
    save(model([node("Relu", "p", "q")], [port("p", image)], [port("q", image)]), tmp_path, "second.onnx")
    (tmp_path / "v.npy").write_bytes(npy(5))
    monkeypatch.chdir(tmp_path)


def written(path, output, *described):
    request = editing.edit(described=json.dumps(described), output=str(output), verify=False)
    request.answer(Session(Path(path).absolute(), False))
    return Path(output).read_bytes()


def test_every_edit_has_a_case():
    assert set(CASES) == {each.__struct_config__.tag for each in EDITS}


@pytest.mark.parametrize("described", LISTS, ids=lambda described: described[0]["edit"])
def test_both_forms_write_the_same_bytes(described, folder):
    names = "-my model.onnx", "out.onnx"
    expected = written(*names, *described)

    add_flags(parser := ArgumentParser())
    parsed = parser.parse_args(shlex.split(as_command(described, *names))[2:])
    assert written(parsed.model, parsed.output, *parsed.edits) == expected

    results = []
    viewer = SimpleNamespace(edits=edits, save=lambda *arguments: results.append(written(*arguments)))
    exec(as_python(described, *names).removeprefix("import viewer"), {"viewer": viewer})
    assert results == [expected]


@pytest.mark.skipif(sys.platform == "win32", reason="The command is for a POSIX shell.")
def test_a_shell_passes_names_on_unchanged():
    command = as_command([{"edit": "add_output", "value": ODD[0]}], "a b.onnx", "c.onnx")
    printed = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], encoding="utf-8", timeout=30)
    assert printed.splitlines() == ["viewer", "edit", "a b.onnx", "-o", "c.onnx", "--add-output", ODD[0]]
