import gzip
import re

from tests.small_models import chain
from viewer.settings import STATIC
from viewer.web.assets import Assets


def test_one_model_is_where_the_root_leads(new_client, tmp_path):
    client = new_client(chain(tmp_path / "only.onnx", "Relu"))
    [model] = client.get("/api/models").json["models"]
    assert client.get("/").location == f"/m/{model['id']}"
    assert "only.onnx" in client.get("/", follow_redirects=True).text
    assert client.get("/?start").status_code == 200


def test_an_unknown_link_gets_the_page_with_an_explanation(new_client):
    response = new_client().get("/m/unknown")
    assert (response.status_code, response.mimetype) == (404, "text/html")
    assert "no_such_model" in response.text


def test_only_the_page_s_own_scripts_may_run(new_client):
    client = new_client()
    first, second = client.get("/"), client.get("/")
    policy = first.headers["Content-Security-Policy"]
    nonce = re.search("'nonce-(.*?)'", policy)[1]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    assert f'nonce="{nonce}"' in first.text
    assert nonce not in second.text


def test_modules_are_cached_for_ever_and_compressed_only_beyond_loopback(new_client):
    client = new_client()
    url = re.search(r"/static/\w+/js/shell/dom\.js", client.get("/").text)[0]
    near, far = (
        client.get(url, headers={"Accept-Encoding": "gzip"}, environ_base={"REMOTE_ADDR": address})
        for address in ("::1", "192.0.2.1")
    )
    assert near.data == gzip.decompress(far.data) == (STATIC / "js/shell/dom.js").read_bytes()
    assert near.mimetype == "text/javascript"
    assert "immutable" in near.headers["Cache-Control"]


def test_the_version_of_the_assets_follows_their_files(tmp_path):
    (module := tmp_path / "js/canvas/paint.js").parent.mkdir(parents=True)
    module.write_text("1")
    assets = Assets(tmp_path)
    before = assets.listing
    module.write_text("22")
    assert assets.rescan().version != before.version
    assert before.modules("/s/") == {"viewer/canvas/paint": "/s/js/canvas/paint.js"}
