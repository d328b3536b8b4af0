import json
import re
import zlib
from base64 import b64decode

from tests.small_models import chain
from viewer import heartbeat
from viewer.formats.registry import open_document
from viewer.queries.standalone import build_html


def test_an_export_sends_heartbeats_and_holds_each_operators_documentation_once(tmp_path, monkeypatch):
    beats = []
    monkeypatch.setattr(heartbeat, "listeners", [lambda: beats.append(1)])
    html = build_html(open_document(chain(tmp_path / "m.onnx", "Relu", "Tanh", "Relu", "Relu"))).decode()
    chunks = dict(re.findall(r'id="chunk-([\w-]+)"[^>]*>([^<]*)<', html))
    assert len(beats) > len(chunks)

    def rows(table):
        return [json.loads(line) for line in zlib.decompress(b64decode(chunks[f"{table}-0"])).splitlines()]

    titles = [section["title"] for section in rows("documentation")]
    nodes = [part for part in rows("parts") if part["details"]["kind"] == "Node"]
    assert len(titles) == 2
    assert len(nodes) == 4
    assert all(part["details"]["title"] in titles[part["documentation"]] for part in nodes)
