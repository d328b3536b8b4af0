"""A kill before each rename, link and unlink of a save."""

import os
import subprocess
import sys

import pytest

from tests.serving import ROOT
from tests.writers import Writer, number_in

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.mark.parametrize("situation", ["new", "earlier", "shared", "no links"])
@pytest.mark.parametrize("kind", Writer.KINDS)
def test_the_name_holds_the_old_output_or_the_new_with_its_own_weights(kind, situation, tmp_path):
    command = [sys.executable, "-m", "tests.faults.killing", kind, tmp_path, situation]
    subprocess.run(command, cwd=ROOT, check=True, timeout=120)
    (tmp_path / "again").mkdir()
    writer = Writer(kind, tmp_path / "again")
    folders = sorted((tmp_path / "killed").iterdir(), key=lambda folder: int(folder.name))
    outputs = [folder / writer.output.name for folder in folders]
    old = 0 if situation == "new" else 1
    found = [number_in(output) if output.exists() else 0 for output in outputs]
    assert (found, set(found)) == (sorted(found), {old, 2})
    if situation != "shared":
        assert sorted(os.listdir(folders[-1])) == sorted([writer.output.name, writer.side.name])  # noqa: PTH208
    save = writer.prepare(3)
    for output in outputs:
        save(output)
        assert number_in(output) == 3
        assert situation != "shared" or number_in(output.with_stem("best")) == 1
