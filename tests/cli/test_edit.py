import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import viewer
from tests.build import model, node, port, save, tensor
from tests.edit.changes.editing import X, dims, run
from tests.serving import run_viewer
from viewer.cli.arguments import parse
from viewer.errors import ViewerError


@pytest.fixture
def path(tmp_path):
    nodes = [node("LeakyRelu", "x", "a", "act"), node("Abs", "a", "b"), node("Reshape", "b s", "y", "fold")]
    made = model(nodes, outputs=[port("y", (6,))], initializers=[tensor("s", [6], np.int64)])
    onnx.helper.set_model_props(made, {"old": "1", "kept": "2"})
    return save(made, tmp_path)


def test_with_no_flag_the_copy_is_equal(path):
    out = path.with_name("out.onnx")
    ran = run_viewer("edit", path, "-o", out)
    verdict, *rest = ran.stdout.splitlines()
    size = path.stat().st_size
    assert (ran.returncode, ran.stderr) == (0, "")
    assert verdict.startswith(
        "Verified. The copy passes onnx's full check, loads in ONNX Runtime and matches"
    )
    assert rest == [f"Size: {size} B before, {size} B after.", f"Wrote {out}"]
    assert onnx.load(out) == onnx.load(path)


def test_flags_and_functions_apply_in_order_and_agree(path):
    out, original, edits = path.with_name("out.onnx"), path.read_bytes(), viewer.edits
    flags = (
        "--rename act=first --set-attribute first alpha=2.0 --remove-node b --rename x=image "
        "--dynamic image:0=n --add-output a --store-shapes --set-metadata url=a?b=c "
        "--delete-metadata old --set-field model_version=3"
    )
    ran = run_viewer("edit", *flags.split(), path, "-o", out)
    saved = viewer.save(
        onnx.load(path),
        path.with_name("api.onnx"),
        edits.rename("act", "first"),
        edits.set_attribute("first", "alpha", np.float32(2)),
        edits.remove_node("b"),
        edits.rename("x", "image"),
        edits.make_dynamic(0, "n", "image"),
        edits.add_output("a"),
        edits.store_shapes(),
        edits.set_metadata("url", "a?b=c"),
        edits.delete_metadata("old"),
        edits.set_field("model_version", 3),
    )
    result = onnx.load(out)
    assert result == onnx.load(saved.files[0])
    *done, verdict, _, wrote = ran.stdout.splitlines()
    assert (done, wrote) == (list(saved.done), f"Wrote {out}")
    assert verdict.endswith(" ".join(saved.verification))
    assert ran.stderr == "".join(f"viewer: warning: {warning}\n" for warning in saved.warnings)
    assert (saved.bytes_before, saved.bytes_after) == (len(original), out.stat().st_size)
    assert {each.key: each.value for each in result.metadata_props} == {"kept": "2", "url": "a?b=c"}
    assert (result.model_version, dims(result.graph.output[1])) == (3, ["n", 3])
    assert_array_equal(run(result, image=X)["a"], np.where(X < 0, 2 * X, X))
    assert path.read_bytes() == original


def test_a_failed_edit_writes_nothing_and_cannot_steer_the_terminal(path):
    out = path.with_name("out.onnx")
    ran = run_viewer("edit", path, "-o", out, "--rename", "x=\x1b[2J", "--add-output", "q")
    assert (ran.returncode, ran.stdout, out.exists()) == (2, "", False)
    assert "The choices are \\x1b[2J, s, a, b, y." in ran.stderr


def edits_of(flags):
    return parse(["edit", "m.onnx", "-o", "out.onnx", *flags.split()]).edits


def test_dims_in_a_row_are_one_edit_unless_order_matters():
    (edit,) = edits_of("--shape a:0=1x3 --shape b=[n,?,-1,4] --dim k=2 --dynamic a:0:1=c")
    assert edit["shapes"] == {"a:0": (1, 3), "b": ["n", None, None, 4]}
    assert (edit["dims"], edit["dynamic"]) == ({"k": 2}, [{"input": "a:0", "axis": 1, "name": "c"}])
    assert len(edits_of("--dynamic 0=n --dim n=2")) == len(edits_of("--shape x=n,3 --dim n=2")) == 2


@pytest.mark.parametrize(
    "flags",
    [
        "--rename x",
        "--shape x=1,,3",
        "--shape x=1x3xH",
        "--dynamic x",
        "--dynamic 0=4",
        "--set-attribute n axis",
    ],
)
def test_a_slip_gets_the_form(flags):
    with pytest.raises(ViewerError, match="Write "):
        edits_of(flags)
