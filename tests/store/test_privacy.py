"""What a second account can read in a data folder that was there before the store."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.faults.rig import heavy
from tests.promises.editions import EDITIONS
from tests.serving import eventually
from tests.store.test_damage import upload
from tests.web.conftest import new_client  # noqa: F401
from viewer.store import Store

pytestmark = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs a second account")


@pytest.fixture
def tmp_path():
    """Unlike pytest's own, other accounts can enter it."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)
    os.umask(umask)


def readable_by_nobody(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    script = 'for file; do head -c 1 "$file" >/dev/null 2>&1 && echo "$file"; done'
    command = ["/bin/sh", "-c", script, "sh", *files]
    found = subprocess.run(
        command, user="nobody", group=65534, extra_groups=[], capture_output=True, text=True
    )
    return sorted(str(Path(line).relative_to(folder)) for line in found.stdout.splitlines())


@pytest.mark.parametrize("own", [["notes.txt"], ["notes.txt", "tasks/todo/list.txt", "uploads/photo.png"]])
def test_all_that_a_server_stores_is_private_and_the_users_files_stay(new_client, tmp_path, own):  # noqa: F811
    folder = tmp_path / "data"
    for file in (folder / name for name in own):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")
        os.utime(file.parent, (0, 0))  # Old enough for the sweep of runs.
    client = new_client()
    model = upload(client, heavy().SerializeToString())
    assert client.post(f"{model}/shares", json={"weights": True}).status_code == 201
    edits = {"edits": [{"edit": "store_shapes"}], "verify": False}
    assert client.post(f"{model}/edits", json=edits).status_code == 201
    task = f"{model}/tasks/" + client.post(f"{model}/runs").json["id"]
    eventually(lambda: client.get(task).json["state"] == "done")
    assert readable_by_nobody(folder) == own
    Store(folder)
    assert readable_by_nobody(folder) == own
    assert stat.S_IMODE(folder.stat().st_mode) == 0o755


@pytest.mark.parametrize("own", [["notes.txt"], ["blobs/mine.bin", "uploads/photo.png"]])
def test_an_existing_store_becomes_private(tmp_path, own):
    folder = shutil.copytree(EDITIONS[0] / "store", tmp_path / "data")
    for name in own:
        (folder / name).write_text("mine")
    for each in (folder, *folder.rglob("*")):
        each.chmod(0o755 if each.is_dir() else 0o644)
    assert "store.sqlite" in readable_by_nobody(folder)
    assert len(Store(folder).shares()) == 3
    assert readable_by_nobody(folder) == own
    assert stat.S_IMODE(folder.stat().st_mode) == 0o755
