import pytest
from onnx import helper

from tests.build import model, node, save
from tests.serving import run_viewer, running_server


@pytest.fixture
def described(tmp_path):
    proto = model([node("Load", "x", "y", domain="vendor", mode="fast", doc_string="For Acme\x1b[2J")])
    helper.set_metadata_props(proto, {"author": "Ada", "data": "/nfs/lovelace/set"})
    return save(proto, tmp_path)


def test_the_route_lists_the_text_that_a_link_would_hold(new_client, described):
    client = new_client(described)
    address = f"/api/models/{client.get('/api/models').json['models'][0]['id']}/remaining-text"
    assert {each["place"]: each["texts"] for each in client.get(address).json["places"]} == {
        "Model metadata": ["author: Ada", "data: (path left out)"],
        "Doc strings": ["For Acme\x1b[2J"],
        "Graph names": ["graph"],
        "Text attributes": ["mode: fast"],
    }
    assert "data: /nfs/lovelace/set" in client.get(address + "?traces=1").json["places"][0]["texts"]


def test_a_rare_key_is_listed_before_the_repeats_of_a_common_one(new_client, tmp_path):
    proto = model([node("Relu", "x", f"y{at}") for at in range(300)], "x", "y0")
    for at, each in enumerate(proto.graph.node):
        helper.set_metadata_props(each, {"line": str(at)} | ({"owner": "Ada"} if at == 299 else {}))
    client = new_client(save(proto, tmp_path))
    address = f"/api/models/{client.get('/api/models').json['models'][0]['id']}/remaining-text"
    listed = client.get(address).json["places"][-1]
    assert (listed["count"], len(listed["texts"])) == (301, 200)
    assert listed["texts"][:2] == ["line: 0", "owner: Ada"]


def test_a_dry_run_lists_it_with_no_server(described):
    done = run_viewer("share", described, "--dry-run")
    assert done.returncode == 0
    assert "    author: Ada\n    data: (path left out)\n" in done.stdout
    assert "\x1b" not in done.stdout


def test_the_command_tells_it_on_stderr(described, tmp_path):
    token = {"VIEWER_TOKEN": "a-token-of-the-tests"}
    with running_server(data_dir=tmp_path / "data", env=token) as server:
        done = run_viewer("share", described, "--server", server.url, env=token)
    assert "author: Ada" in done.stderr
    assert "lovelace" not in done.stderr
    assert done.stdout.startswith("http")
    assert len(done.stdout.split()) == 1
