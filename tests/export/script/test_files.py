import ast
import os
import runpy
import subprocess
import sys
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import viewer.export.script
from tests.build import function, graph, model, node, port, save, tensor
from tests.export.script.rebuilding import rebuilt_file, run_script, script_of
from tests.hostile import NAMES
from tests.serving import run_viewer
from viewer.errors import ViewerError
from viewer.export.script import write_script
from viewer.formats.onnx import read

CODE = [
    "planted()",
    '"); planted(); ("',
    "'); planted(); ('",
    '"""\nplanted()\n"""',
    "\nplanted()\n#",
    "\rplanted()#",
    '\\"); planted() #',
    "{planted()}",
    "a=planted(), b",
    "# coding: utf-7 +AAo-planted()",
    "\u2028planted()\u202e",
    *("planted", "main", "amend", "import", "None", "__debug__", "name", "inputs", "ﬁle"),
    *NAMES,
]


def weighted(value=1.0, count=5000):
    return model([node("Add", "x w", "y")], initializers=[tensor("w", np.arange(count) * value)])


def save_external(proto, folder, location="model.data"):
    onnx.save(proto, folder / "model.onnx", save_as_external_data=True, location=location, size_threshold=0)
    return folder / "model.onnx"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_plain_model_is_plain_helper_calls(tmp_path):
    nodes = [node("LeakyRelu", "x", "t", "act", alpha=1e-5), node("Cast", "t", "y", to=10)]
    script = script_of(model(nodes, "x", [port("y", ["n", None])], [tensor("w", [0.1, -0.0])]), tmp_path)
    for line in (
        'helper.make_node("LeakyRelu", ["x"], ["t"], name="act", alpha=1e-05),',
        'helper.make_node("Cast", ["t"], ["y"], to=TensorProto.FLOAT16),',
        'helper.make_tensor_value_info("y", TensorProto.FLOAT, ["n", None]),',
        'numpy_helper.from_array(np.array([0.1, -0.0], np.float32), "w"),',
    ):
        assert f"\n        {line}\n" in script
    assert not any(word in script for word in ("amend", "merge", "WEIGHTS"))
    assert not (tmp_path / "build.weights").exists()


def test_what_would_bury_the_nodes_is_set_apart(tmp_path):
    made = model([node("Relu", f"t{i}", f"t{i + 1}") for i in range(3)], "t0", "t3")
    for each in made.graph.node:
        each.doc_string = ""
    helper.set_metadata_props(made.graph.node[0], {"trace": "line\n" * 100})
    script = script_of(made, tmp_path)
    assert script.count("doc_string") == 1
    assert "metadata_props=METADATA[1]" in script


def test_names_that_are_code_stay_data(tmp_path):
    nodes, functions = [], []
    for text in CODE:
        made = helper.make_node(text, [text], [text], text, text, text, text)
        made.attribute.append(helper.make_attribute(text, text))
        holder = node(
            "If", "x", "y", body=graph([made], [port(text, [text])], [text], [tensor(text, 1)], text)
        )
        helper.set_metadata_props(holder, {text: text})
        nodes.append(holder)
        functions.append(function(text, [made], [text], [text], text, attributes=[text], doc_string=text))
    made = model(nodes, functions=functions, doc_string="".join(CODE))
    gone = made.graph.initializer.add(name="gone", data_type=1, dims=[1], data_location=1)
    gone.external_data.add(key="location", value='\x1b[2J");planted()\nplanted()#')
    made.graph.initializer.append(tensor("w", np.ones(100)))
    name = "{planted()}');planted()#" if os.name == "nt" else '"""\nplanted()\n#coding:utf-7 {planted()}\\'
    (script, _), warnings = write_script(read(save(made, tmp_path, f"{name}.onnx")), tmp_path / f"{name}.py")

    tree = ast.parse(script.read_bytes())
    assert "planted" not in {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}
    assert onnx.load(run_script(script, tmp_path / "out.onnx"), load_external_data=False) == made
    assert warnings
    assert all(warning.isprintable() for warning in warnings)


@pytest.mark.parametrize("is_external", [False, True])
def test_the_command_and_the_script_from_another_folder(is_external, tmp_path):
    original, scripts, elsewhere = (tmp_path / name for name in ("original", "scripts", "else where"))
    for folder in (original, scripts, elsewhere):
        folder.mkdir()
    path = (save_external if is_external else save)(weighted(), original)
    expected = onnx.load(path)
    exported = run_viewer("export", path, "-o", scripts / "build.py")
    assert (exported.returncode, exported.stdout) == (0, "")
    assert "build.weights" in exported.stderr
    original.rename(tmp_path / "moved")

    subprocess.run([sys.executable, "../scripts/build.py", "out.onnx"], cwd=elsewhere, check=True)
    assert onnx.load(elsewhere / "out.onnx") == expected
    assert sorted(contents(elsewhere)) == ["out.onnx", "out.onnx.data"][: 1 + is_external]
    tree = ast.parse((scripts / "build.py").read_bytes())
    imports = (each for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom))
    modules = {getattr(each, "module", each.names[0].name).split(".")[0] for each in imports}
    assert modules - sys.stdlib_module_names <= {"onnx", "numpy"}


def test_the_models_own_files_are_never_written(tmp_path):
    path = save_external(weighted(), tmp_path, "build.weights")
    expected = onnx.load(path)
    (tmp_path / "link.py").hardlink_to(tmp_path / "build.weights")
    before = contents(tmp_path)
    with pytest.raises(ViewerError, match="original model or its data"):
        write_script(read(path), tmp_path / "link.py")
    assert onnx.load(rebuilt_file(path, tmp_path)) == expected
    assert before.items() < contents(tmp_path).items()
    assert (tmp_path / "build.2.weights").exists()


def test_the_script_spares_its_own_files_and_another_models_data(tmp_path):
    path = save_external(weighted(), tmp_path, "old.onnx.data")
    write_script(read(path), tmp_path / "build.py")
    before = contents(tmp_path)
    for name, cause in (
        ("build.py", "not a place"),
        ("build.weights", "not a place"),
        ("absent/out.onnx", "cannot be written"),
    ):
        with pytest.raises(SystemExit, match=cause):
            run_script(tmp_path / "build.py", tmp_path / name)
    assert contents(tmp_path) == before
    assert onnx.load(run_script(tmp_path / "build.py", tmp_path / "old.onnx")) == onnx.load(path)
    assert before.items() < contents(tmp_path).items()


def test_weights_that_are_missing_or_of_another_export_stop_the_script(tmp_path):
    write_script(read(save(weighted(1), tmp_path)), tmp_path / "build.py")
    text = (tmp_path / "build.py").read_bytes()
    write_script(read(save(weighted(2), tmp_path)), tmp_path / "build.py")
    (first := tmp_path / "first.py").write_bytes(text)
    with pytest.raises(SystemExit, match="another script"):
        run_script(first, tmp_path / "out.onnx")
    (tmp_path / "build.weights").unlink()
    with pytest.raises(SystemExit, match=r"build\.weights is missing"):
        run_script(first, tmp_path / "out.onnx")


def test_a_failed_export_leaves_the_last_one(tmp_path):
    path = save(weighted(), tmp_path)
    write_script(source := read(path), tmp_path / "build.py")
    save(weighted(count=6000), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ViewerError, match="changed"):
        write_script(source, tmp_path / "build.py")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["onnx.py", "numpy.py", "pathlib.py"])
def test_a_name_that_would_hide_an_import_is_refused(name, tmp_path):
    with pytest.raises(ViewerError, match="in place of the real"):
        write_script(read(save(weighted(), tmp_path)), tmp_path / name)


def test_missing_data_is_named_and_can_be_added_later(tmp_path, capsys):
    path = save_external(weighted(), tmp_path)
    expected = onnx.load(path)
    (tmp_path / "model.data").rename(tmp_path / "away")
    assert "model.data is missing" in write_script(read(path), tmp_path / "build.py").warnings[1]
    run_script(tmp_path / "build.py", tmp_path / "out.onnx")
    assert "model.data is missing" in capsys.readouterr().err
    (tmp_path / "away").rename(tmp_path / "model.data")
    assert onnx.load(tmp_path / "out.onnx") == expected


def test_a_file_over_the_formats_limit_gets_a_data_file(tmp_path, monkeypatch):
    monkeypatch.setattr(viewer.export.script, "LARGEST_FILE", 10_000)
    rebuilt = rebuilt_file(save(weighted(), tmp_path), tmp_path)
    assert rebuilt.stat().st_size < 1000
    assert numpy_helper.to_array(onnx.load(rebuilt).graph.initializer[0]).tolist() == list(range(5000))


def test_external_weights_are_streamed_and_tied_ones_stored_once(tmp_path):
    size = 48 << 20
    made = model([], "", "")
    for name in "ab":
        tied = made.graph.initializer.add(name=name, data_type=2, dims=[size], data_location=1)
        tied.external_data.add(key="location", value="zeros")
    with (tmp_path / "zeros").open("wb") as file:
        file.truncate(size)
    tracemalloc.start()
    rebuilt_file(save(made, tmp_path), tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 3
    assert (tmp_path / "rebuilt.onnx.data").stat().st_size == size


def test_the_script_can_be_imported_without_building(tmp_path):
    write_script(read(save(weighted(), tmp_path)), tmp_path / "build.py")
    assert runpy.run_path(str(tmp_path / "build.py"))["build_model"]() == weighted()
