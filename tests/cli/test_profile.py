"""`viewer profile`."""

import json

import numpy as np

from tests.build import model, node, save
from tests.models import real_model
from tests.profile.profiled import SQUARE, by_key, parsed, runtime_profile
from tests.serving import run_viewer


def profile(*words):
    done = run_viewer("profile", *words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_here_even_twins_and_odd_names_are_told_apart(tmp_path):
    proto = parsed(
        """[twin] p = Neg(x) [twin] q = Abs(p) r = Sin(q) y = If(c) <
        then_branch = t () => (float[4,4] a) { a = Relu(r) },
        else_branch = e () => (float[4,4] b) { b = Relu(r) }>""",
        inputs="float[4,4] x, bool c",
    )
    proto.graph.node[2].name = 'a"\\b'
    np.save(tmp_path / "c.npy", np.array(False))
    found = profile(save(proto, tmp_path), "-i", tmp_path / "c.npy", "--runs", 3, "--no-optimize")
    assert by_key(found).keys() == {"n:twin", "n:twin~2", 'n:a"\\b', "n:@If", "n:@Relu~2"}
    assert (found["runs"], found["warm_up"], found["unmatched"]) == (3, 1, [])
    memory = found["memory"]
    assert memory["measured_peak_bytes"] >= memory["running_peak_bytes"] >= memory["loaded_bytes"] > 10**7
    assert memory["estimated_bytes"] == 2 * 4 * 4 * 4 + 1


def test_minilms_fused_kernels_stay_in_their_layers():
    found = profile(real_model("minilm"), "--runs", 1, "--dim", "sequence_length=4")
    gelus = sorted(node["module"] for node in found["nodes"] if node["ran_as"] == ["BiasGelu"])
    assert [module.split(".")[2:4] for module in gelus] == [[str(n), "intermediate"] for n in range(6)]
    assert found["unmatched"] == []


def test_a_given_profile_as_a_table(tmp_path):
    path = save(model([node("Relu", "x", "y", "red\x1b[31m")], [parsed("").graph.input[0]]), tmp_path)
    file = runtime_profile(path, tmp_path, [SQUARE] * 3)
    printed = run_viewer("profile", path, file).stdout
    assert "The mean of 2 runs, after 1 to warm up" in printed
    assert "red\\x1b[31m" in printed


def test_a_failed_run_names_its_node(tmp_path):
    done = run_viewer(
        "profile", save(parsed("s = Constant<value_ints = [7, 1]>() [fold] y = Reshape(x, s)"), tmp_path)
    )
    assert done.returncode == 2
    assert "cannot run the model: at fold," in done.stderr
    assert "onnxruntime_src" not in done.stderr


def test_values_and_the_flag_that_settles_them(tmp_path):
    path = save(model([node("Relu", "x", "y", "a")]), tmp_path)
    (file := tmp_path / "v.csv").write_text("a;1.234\nb;2\n")
    refused = run_viewer("profile", path, file)
    assert (refused.returncode, "--decimal comma" in refused.stderr) == (2, True)
    printed = run_viewer("profile", path, file, "--decimal", "comma").stdout
    assert "1234  Relu" in printed
    assert "match no node (1): b" in printed
