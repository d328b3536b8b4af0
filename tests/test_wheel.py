import json
import re
import subprocess
import sys
import zipfile
from urllib.request import ProxyHandler, build_opener

from tests.serving import ROOT, SIGNED_IN, running_server
from tests.small_models import chain


def test_the_wheel_serves_a_model_away_from_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert all((site / "viewer" / name).exists() for name in ("py.typed", "model.schema.json"))
    # Marked, to tell the packed files from the checkout's.
    with (site / "viewer/static/js/main.js").open("a") as script:
        script.write("// packed")
    opener = build_opener(ProxyHandler({}))
    opener.addheaders, fetch = list(SIGNED_IN.items()), opener.open

    model = chain(tmp_path / "m.onnx", "Softplus")
    with running_server(model, cwd=tmp_path, env={"PYTHONPATH": str(site)}) as server:
        scripts = set(re.findall(r'/(static/[^"]+\.js)"', fetch(server.url).read().decode()))
        assert len(scripts) == len(list((ROOT / "static/js").rglob("*.js")))
        main = next(script for script in scripts if script.endswith("/js/main.js"))
        assert fetch(server.url + main).read().endswith(b"// packed")
        [listed] = json.load(fetch(server.url + "api/models"))["models"]
        assert b"Softplus" in fetch(f"{server.url}api/models/{listed['id']}/scene", b"{}").read()
