"""Past a limit, the message names it and its setting."""

import io
import re
import socket

import numpy as np
import pytest

from tests.build import BOOL, graph, model, node, opened, port, save, tensor
from tests.forms import zipped
from tests.limits.boastful import sparse_weight
from tests.serving import run_viewer, signed_in_client
from viewer.cli.remote import Remote
from viewer.errors import ViewerError
from viewer.formats.onnx import graphs
from viewer.settings import Settings
from viewer.store import Store
from viewer.web.app import create_app
from viewer.workers.pool import Pool

LOW = Settings(
    **dict.fromkeys(("unpacked_mb", "text_mb", "profile_mb", "page_weights_mb", "filled_mb"), 1),
    upload_mb=3,
    files=3,
    nodes=40,
    nesting=2,
    png_megapixels=1,
)


def in_a_row(count):
    return model([node("Neg", f"v{at}", f"v{at + 1}") for at in range(count)], "v0", f"v{count}")


def nested(depth):
    """Built from the outside in, since copying a deep message fails."""
    proto = model([], [port("x"), port("c", (), BOOL)], "y0")
    body = proto.graph
    for level in range(depth):
        branches = {
            "else_branch": graph([node("Neg", "x", f"e{level}")], [], f"e{level}"),
            "then_branch": graph([], [], f"y{level + 1}"),
        }
        body.node.append(node("If", "c", f"y{level}", **branches))
        body = body.node[0].attribute[1].g
    body.node.append(node("Neg", "x", f"y{depth}"))
    return proto


SMALL = in_a_row(1).SerializeToString()
UNREADABLE = {
    "nodes": (in_a_row(41).SerializeToString(), "more than 40 nodes.*VIEWER_NODES"),
    "nesting": (nested(3).SerializeToString(), "more than 2 deep.*VIEWER_NESTING"),
    "unpacked": (zipped({"m.onnx": SMALL, "z": bytes(2 << 20)}), "more than 1 MB.*VIEWER_UNPACKED_MB"),
    "files": (zipped(dict.fromkeys(("m.onnx", *"abc"), SMALL)), "more than 3 files.*VIEWER_FILES"),
    "text": (b"ir_version: 8" + b" " * 2**20, "limit is 1 MB.*VIEWER_TEXT_MB"),
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    pool = Pool(LOW)
    yield signed_in_client(create_app(LOW, Store(tmp_path_factory.mktemp("data"), 0), pool))
    pool.close_all()


def upload(client, *contents):
    files = [(io.BytesIO(content), f"m{at}.onnx") for at, content in enumerate(contents)]
    return client.post("/api/models", data={"file": files})


def api_of(client, proto):
    return "/api/models/" + upload(client, proto.SerializeToString()).json["id"]


def assert_refused(answer, status, words):
    assert answer.status_code == status
    assert re.search(words, answer.json["error"]["message"])


@pytest.mark.parametrize("limit", UNREADABLE)
def test_a_file_past_a_limit(limit, client, tmp_path):
    content, words = UNREADABLE[limit]
    assert_refused(upload(client, content), 422, words)
    (tmp_path / "m.onnx").write_bytes(content)
    result = run_viewer("info", tmp_path / "m.onnx", env=LOW.limits_as_environment())
    assert result.returncode == 2
    assert re.search(words, result.stderr)


def test_what_is_sent_past_a_limit(client):
    assert_refused(upload(client, bytes(3 << 20)), 413, r"3 MB \(VIEWER_UPLOAD_MB\)")
    assert_refused(upload(client, *[SMALL] * 4), 413, r"3 files \(VIEWER_FILES\)")
    profile = client.post(api_of(client, in_a_row(40)) + "/node-data", data=bytes(2 << 20))
    assert_refused(profile, 413, "1 MB.*VIEWER_PROFILE_MB")


def test_what_is_asked_for_past_a_limit(client):
    heavy = api_of(
        client, model([node("Add", "x w", "y")], initializers=[tensor("w", np.ones((2**17, 1, 3)))])
    )
    assert_refused(client.get(f"{heavy}/page.html?weights=1"), 413, "1 MB.*VIEWER_PAGE_WEIGHTS_MB")
    assert_refused(client.get(f"{heavy}/image.png?scale=20"), 422, "1 million.*VIEWER_PNG_MEGAPIXELS")
    sparse = api_of(client, sparse_weight(1000))
    assert_refused(client.get(f"{sparse}/tensor.npy?key=v:w"), 413, "1 MB.*VIEWER_FILLED_MB")


def test_a_silent_server_is_given_up_on(monkeypatch):
    monkeypatch.setenv("VIEWER_REMOTE_SECONDS", "0.05")
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(ViewerError, match="VIEWER_REMOTE_SECONDS"),
    ):
        Remote(f"http://127.0.0.1:{silent.getsockname()[1]}", "").ask("GET", "health")


def test_nodes_are_counted_before_any_is_built(tmp_path, monkeypatch):
    monkeypatch.setenv("VIEWER_NODES", "6")
    with pytest.raises(ViewerError, match="VIEWER_NODES"):
        opened(nested(3), tmp_path)  # Seven, of which one is in the main graph.
    monkeypatch.setattr(graphs, "Node", None)
    with pytest.raises(ViewerError, match="VIEWER_NODES"):
        opened(in_a_row(7), tmp_path)


def test_nesting_can_be_raised(tmp_path):
    path = save(nested(250), tmp_path)
    assert "VIEWER_NESTING" in run_viewer("info", path).stderr
    result = run_viewer("info", path, env={"VIEWER_NESTING": "250"})
    assert result.returncode == 0, result.stderr
