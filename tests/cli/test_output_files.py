"""What `export -o` and `run -o` do to a file that is already there."""

import errno
import os
import stat
import struct

import pytest

from tests.serving import run_viewer
from tests.writers import filled_model, number_in
from viewer.cli.destination import write_file
from viewer.errors import ViewerError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
OUTPUTS = [("export", ".json"), ("export", ".html"), ("export", ".svg"), ("run", ".npz")]


@pytest.mark.parametrize(("command", "suffix"), OUTPUTS)
def test_the_mode_is_kept_and_a_read_only_file_refused(tmp_path, command, suffix):
    path = filled_model(tmp_path / "model.onnx", 1)
    (output := tmp_path / f"out{suffix}").write_bytes(b"earlier")
    output.chmod(0o444)
    ran = run_viewer(command, path, "-o", output)
    assert (ran.returncode, "is read-only" in ran.stderr, output.read_bytes()) == (2, True, b"earlier")
    output.chmod(0o600)
    assert run_viewer(command, path, "-o", output).returncode == 0
    assert (stat.S_IMODE(output.stat().st_mode), output.read_bytes() != b"earlier") == (0o600, True)
    assert {file.name for file in tmp_path.iterdir()} == {"model.onnx", "w.bin", output.name}


@pytest.mark.parametrize(("command", "suffix"), [*OUTPUTS, ("against", ".npz")])
def test_the_models_data_file_is_refused(tmp_path, command, suffix):
    path = filled_model(tmp_path / "model.onnx", 1, f"weights{suffix}")
    words = [command, path]
    if command == "against":
        words = ["run", filled_model(tmp_path / "new.onnx", 1), "--against", path]
    ran = run_viewer(*words, "-o", tmp_path / f"weights{suffix}")
    assert (ran.returncode, "holds the weights of model.onnx" in ran.stderr, number_in(path)) == (2, True, 1)


def test_a_link_is_followed_but_not_to_a_pipe(tmp_path):
    (link := tmp_path / "link.json").symlink_to(target := tmp_path / "target")
    write_file(link, b"new", tmp_path / "model.onnx")
    assert (link.is_symlink(), target.read_bytes()) == (True, b"new")
    target.unlink()
    os.mkfifo(target)
    with pytest.raises(ViewerError, match="a folder or a device"):
        write_file(link, b"new", tmp_path / "model.onnx")
    assert target.is_fifo()


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")
def test_a_group_that_cannot_be_kept_passes_its_rights_to_no_other(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    (output := tmp_path / "out.json").touch()
    output.chmod(0o640)
    os.chown(output, -1, 5678)
    monkeypatch.setattr(os, "chown", refuse)
    write_file(output, b"new", tmp_path / "model.onnx")
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_an_acl_is_kept(tmp_path):
    # The owner may write and user 1234 may read. The group may not, though the mode then says 0640.
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    (output := tmp_path / "out.json").touch()
    try:
        os.setxattr(output, "system.posix_acl_access", acl)
    except (AttributeError, OSError):
        pytest.skip("needs ACLs")
    write_file(output, b"new", tmp_path / "model.onnx")
    assert os.getxattr(output, "system.posix_acl_access") == acl
