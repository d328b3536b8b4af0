import json

import numpy as np

from tests.build import model, node, port, save, tensor
from tests.serving import run_viewer


def test_only_an_error_fails_and_tried_sizes_count(tmp_path):
    stored = [tensor("w", [np.nan, 1, 2])]
    path = save(
        model([node("Add", "x w", "y", "add")], [port("x", ("n",))], [port("y", ("m",))], stored), tmp_path
    )
    fine = run_viewer("check", path, "--weights")
    assert (fine.returncode, fine.stderr) == (0, "")
    assert "[nan-weight]" in fine.stdout
    assert "0 errors, 1 warning" in fine.stdout
    tried = run_viewer("check", path, "--json", "--dim", "n=4")
    (finding,) = json.loads(tried.stdout)["findings"]
    assert (tried.returncode, finding["rule"], finding["severity"]) == (1, "shape-conflict", "error")
    assert finding["nodes"] == [{"id": "n0", "name": "add", "op_type": "Add", "key": "n:add"}]


def test_long_lists_are_cut_and_names_cannot_drive_the_terminal(tmp_path):
    nodes = [node("Add", ["x", f"\x1b[2Jghost{n}"], f"y{n}", f"\x1b]0;{n}\x07") for n in range(30)]
    path = save(model(nodes, outputs=[port(f"y{n}") for n in range(30)]), tmp_path)
    few, every = run_viewer("check", path).stdout, run_viewer("check", path, "--all").stdout
    assert (few.count("ghost"), every.count("ghost")) == (4, 30)
    assert "26 more" in few
    assert every.replace("\n", "").isprintable()
