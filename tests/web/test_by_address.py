"""Opening by address over HTTP, against servers on loopback."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.addressed import LISTED, heavy
from tests.file_server import FileServer
from tests.serving import eventually, signed_in_client
from viewer.errors import ViewerError

MODEL = "hf://org/net/onnx/m.onnx"


@pytest.fixture
def team(new_client):
    return lambda hosts="": signed_in_client(new_client(host="0.0.0.0", fetch_hosts=hosts).application)


def post(client, address):
    return client.post("/api/addresses", json={"address": address})


def test_a_repository_is_listed_and_its_only_model_opens(hub, new_client):
    client = new_client()
    assert post(client, "hf://org/net").json == {"models": LISTED}
    assert post(client, "hf://org/net/onnx/").json == post(client, MODEL).json
    for wrong in (str(hub.folder / "org/net/bare.onnx"), f"file://{hub.folder}/org/net/bare.onnx", 3):
        assert post(client, wrong).status_code == 400


def test_a_team_server_takes_no_address_by_default(hub, team):
    client = team()
    assert (post(client, MODEL).status_code, hub.requests) == (403, [])
    assert b'"takes_addresses": false' in client.get("/").data
    with pytest.raises(ViewerError, match="host names"):
        team(hub.url)


def test_only_listed_hosts_are_contacted_even_after_a_redirect(hub, team):
    with FileServer(hub.folder) as other:
        hub.answers["/moved.onnx"] = 302, {"Location": f"{other.url}/org/net/bare.onnx"}
        client = team(hub.host)
        for address in (f"{other.url}/org/net/bare.onnx", f"{hub.url}/moved.onnx"):
            assert post(client, address).status_code == 403
        # The worker checks too, when it looks for a data file.
        hub.answers["/org/net/lost.data"] = 302, {"Location": f"{other.url}/org/net/onnx/m.onnx_data"}
        client.get(f"/api/models/{post(client, f'{hub.url}/org/net/bare.onnx').json['id']}/tensor?key=v:w")
        assert ("/org/net/lost.data" in [request.path for request in hub.requests], other.requests) == (
            True,
            [],
        )
        assert post(team(f"{hub.host}, {other.host}"), f"{hub.url}/moved.onnx").status_code == 201


def test_a_host_that_is_no_longer_listed_is_not_contacted(hub, team, new_client):
    ids = [post(client, MODEL).json["id"] for client in (new_client(), team(hub.host))]
    hub.requests.clear()
    client = team()
    for model_id in ids:
        assert client.post(f"/api/models/{model_id}/scene").status_code == 403
        assert client.get(f"/m/{model_id}").status_code == 403
        assert client.delete(f"/api/models/{model_id}").status_code == 200
    assert hub.requests == []


def test_the_operators_token_is_lent_only_when_asked(hub, team, monkeypatch):
    for lent, header in (("", None), ("hf_lent", "Bearer hf_lent")):
        monkeypatch.setenv("VIEWER_HUB_TOKEN", lent)
        hub.requests.clear()
        client = team(hub.host)
        assert post(client, "hf://org/net").status_code == 200
        assert post(client, MODEL).status_code == 201
        assert {request.headers.get("Authorization") for request in hub.requests} == {header}


def test_a_link_is_a_whole_copy_and_no_credential_is_kept(hub, team, tmp_path, capfd):
    client = team(hub.host)
    opened = post(client, f"http://me:hunter2@{hub.host}/org/net/onnx/m.onnx?sig=s1gned")
    model = f"/api/models/{opened.json['id']}"
    client.post(f"{model}/scene").close()
    seen = [opened, listing := client.get("/api/models"), client.get(f"{model}/page.html?traces=1")]
    [listed] = listing.json["models"]
    assert (listed["kind"], listed["folder"]) == ("address", f"{hub.url}/org/net/onnx")
    assert listed["size"] == (hub.folder / "org/net/onnx/m.onnx").stat().st_size
    seen.append(post(client, f"http://me:hunter2@{hub.host}/absent.onnx?sig=s1gned"))
    secret = client.post(f"{model}/shares", json={"weights": True, "traces": True}).json["secret"]

    (tmp_path / "cache").rename(tmp_path / "cleared")
    hub.requests.clear()
    holder, shared = client.application.test_client(), f"/api/models/{secret}"
    seen += [holder.get(f"/s/{secret}"), holder.get(shared), holder.get(f"{shared}/tensor.npy?key=v:w")]
    assert np.load(io.BytesIO(seen[-1].data)).tolist() == [0.5, 1.5, 2.5]
    assert (post(holder, MODEL).status_code, holder.get(f"{shared}/transfer").status_code) == (401, 403)
    assert hub.requests == []

    stored = [file.read_bytes() for file in (tmp_path / "data").rglob("*") if file.is_file()]
    everything = b"".join([*stored, *(each.data for each in seen), "".join(capfd.readouterr()).encode()])
    assert [word for word in (b"hunter2", b"s1gned", b"hf_operator") if word in everything] == []


def test_fetching_weights_is_reported_and_can_be_cancelled_and_repeated(hub, new_client):
    (hub.folder / "big.onnx").write_bytes(heavy(8))
    client = new_client()
    model = f"/api/models/{post(client, f'{hub.url}/big.onnx').json['id']}"
    assert client.get(f"{model}/files").status_code == 200
    before, hub.bytes_per_second = hub.sent, 400_000
    with ThreadPoolExecutor() as threads:
        sharing = threads.submit(
            signed_in_client(client.application).post, f"{model}/shares", json={"weights": True}
        )
        eventually(lambda: hub.sent > before + 200_000)
        transfer = client.get(f"{model}/transfer").json["transfer"]
        client.delete(f"{model}/transfer")
        assert sharing.result().json["error"]["code"] == "cancelled"
    assert (transfer["name"], transfer["total"]) == ("big.onnx", (hub.folder / "big.onnx").stat().st_size)
    assert (client.get("/api/shares").json["shares"], hub.sent < 8_000_000) == ([], True)
    hub.bytes_per_second = 0
    assert np.load(io.BytesIO(client.get(f"{model}/tensor.npy?key=v:w").data))[-1] == 1_999_999
