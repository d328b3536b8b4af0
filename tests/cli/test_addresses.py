"""Addresses in the commands and in Python, against servers on loopback."""

import json
import os
import signal
import subprocess

import huggingface_hub
import pytest

import viewer
from tests.addressed import LISTED, heavy
from tests.serving import ROOT, VIEWER, run_viewer
from viewer.cli import main
from viewer.cli.arguments import parse
from viewer.formats.repository import look_up
from viewer.sources.remote.addresses import hub_place


def test_a_model_comes_with_its_data_and_then_opens_offline(hub):
    for offline in "01":
        hub.requests.clear()
        done = run_viewer("export", "hf://org/net/onnx/m.onnx", "-o", "-", env={"HF_HUB_OFFLINE": offline})
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["graphs"][0]["initializers"][0]["elements"] == [0.5, 1.5, 2.5]
        tokens = {request.headers.get("Authorization") for request in hub.requests}
        assert tokens == (set() if offline == "1" else {"Bearer hf_operator"})


def test_two_spellings_of_an_address_are_the_same_model(hub):
    page = f"{hub.url}/org/net/blob/main/onnx/m.onnx"
    assert main(["diff", page, "hf://models/org/net@refs/pr/1/onnx/m.onnx"]) == 0


def test_the_example_names_the_file_and_not_the_cache(hub, capsys):
    assert main(["info", "hf://org/net/onnx/m.onnx", "--example"]) == 0
    assert 'path = "m.onnx"' in capsys.readouterr().out


def test_python_takes_an_address_and_keeps_no_credential(hub):
    loaded = viewer.load(f"http://me:hunter2@{hub.host}/org/net/bare.onnx?sig=s1gned")
    assert ([node.op_type for node in loaded.graph.nodes], loaded.missing_files) == (["Add"], ("lost.data",))
    assert [word for word in ("hunter2", "s1gned") if word in str(loaded.to_json())] == []
    with pytest.raises(viewer.ViewerError, match="holds 2 models"):
        viewer.load("hf://org/net")


def test_a_repository_lists_its_models(hub, capsys):
    assert main(["info", "hf://org/net", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"models": LISTED}
    assert main(["check", f"{hub.url}/org/net"]) == 2
    printed = capsys.readouterr()
    assert (printed.out, f"{LISTED[1]['size']} B  hf://org/net/onnx/m.onnx" in printed.err) == ("", True)
    assert [model._asdict() for model in look_up("hf://org/net/onnx")] == LISTED[1:]


def test_a_format_with_a_data_file_of_the_same_name_counts_it(hub):
    (folder := hub.folder / "org/ir").mkdir()
    for name, size in {"a.xml": 3, "a.bin": 40, "a.onnx": 500}.items():
        (folder / name).write_bytes(bytes(size))
    assert {model.path: model.size for model in look_up("hf://org/ir")} == {"a.onnx": 500, "a.xml": 43}


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("hf://org/net/typo.onnx", "has no file typo.onnx.*hf://org/net/bare.onnx"),
        ("hf://org/none/m.onnx", "no repository org/none"),
        ("hf://org/none", "no repository org/none"),
        ("hf://org/empty", "holds no model file"),
        ("hf://org", "Write hf://ORG/REPO/FILE"),
    ],
)
def test_what_is_absent_is_named(hub, address, said):
    (hub.folder / "org/empty").mkdir()
    with pytest.raises(viewer.ViewerError, match=said):
        look_up(address)


def test_a_usage_error_repeats_no_credential():
    with pytest.raises(viewer.ViewerError, match=r"arguments: https://127.0.0.1/m.onnx\. See"):
        parse(["info", "a.onnx", "https://me:hunter2@127.0.0.1/m.onnx?sig=s1gned"])


@pytest.mark.skipif(not hasattr(huggingface_hub, "parse_hf_uri"), reason="needs huggingface_hub 1.13")
def test_addresses_are_read_as_huggingface_hub_reads_them():
    for prefix in ("", "models/", "spaces/", "datasets/", "kernels/"):
        for revision in ("", "@v1.0", "@refs/pr/12", "@refs%2Fpr%2F1", "@refs/convert/onnx-v2", "@a%2Fb"):
            for file in ("", "/", "/m.onnx", "/models/m@2x.onnx", "/a%20b c.onnx"):
                address = f"hf://{prefix}org/net.v2{revision}{file}"
                theirs = huggingface_hub.parse_hf_uri(address)
                expected = theirs.id, theirs.type, theirs.revision or "main", theirs.path_in_repo
                assert hub_place(address)[:4] == expected, address


def test_a_terminal_shows_a_download_and_ctrl_c_ends_it(hub):
    from tests.cli.test_progress import pty, read_until

    (hub.folder / "big.onnx").write_bytes(heavy(8))
    hub.ranges, hub.bytes_per_second = False, 200_000
    terminal, stderr = pty.openpty()
    words, env = [*VIEWER, "info", f"{hub.url}/big.onnx"], os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(words, cwd=ROOT, env=env, stderr=stderr) as command:
        try:
            assert b"Fetching big.onnx: " in read_until(terminal, b" of 8.00 MB")
        finally:
            command.send_signal(signal.SIGINT)
    os.close(terminal)
    os.close(stderr)
    assert (command.returncode, hub.sent < 8_000_000) == (130, True)
