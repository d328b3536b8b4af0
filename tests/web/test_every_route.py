"""Walks the app's URL map as a stranger and as a link's holder, so that a new route is covered unasked."""

import io
import itertools
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.serving import signed_in_client
from viewer.settings import Settings
from viewer.store import Store
from viewer.web.app import create_app
from viewer.workers.pool import Pool

TOKEN = "a-token-for-these-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
WEIGHT = np.float32(7654.25)
SPELLINGS = (b"7654.2", WEIGHT.tobytes() * 4)
QUERIES = ("", "key=v:w&part=grid", "key=v:c&part=grid", "key=n:constant", "weights=1&traces=1", "dim=x")

# Written out, and not read from the routes' own rules: opening a route to more people must show here.
FOR_ANYONE = {"/health", "/static/<version>/<path:asset>", "/s/<secret>"}
MODEL = "/api/models/<model_id>"
FOR_MEMBERS = {("DELETE", MODEL), ("POST", MODEL + "/files"), ("POST", MODEL + "/shares")}
FOR_MEMBERS |= {("POST", MODEL + "/edits"), ("GET", MODEL + "/shares")}
FOR_MEMBERS |= {("POST", MODEL + "/drafts"), ("GET", MODEL + "/draft"), ("POST", MODEL + "/copy")}
FOR_MEMBERS |= {("POST", MODEL + "/profiles"), ("POST", MODEL + "/precision"), ("POST", MODEL + "/node-data")}
FOR_MEMBERS |= {("POST", MODEL + "/runs"), *((way, MODEL + "/tasks/<task_id>") for way in ("GET", "DELETE"))}
FOR_MEMBERS |= {("GET", MODEL + "/runs/<run_id>/" + end) for end in ("tensor", "tensor.npy")}
FOR_MEMBERS |= {
    ("GET", MODEL + "/remaining-text"),
    *((way, MODEL + "/transfer") for way in ("GET", "DELETE")),
}
WITH_WEIGHTS = {MODEL + "/download", MODEL + "/script", MODEL + "/tensor", MODEL + "/tensor.npy"}


class Team:
    def __init__(self, folder, pool):
        self.folder = folder
        self.files = [save_model(folder / name) for name in ("shared.onnx", "private.onnx")]
        self.app = create_app(Settings(token=TOKEN), Store(folder / "data"), pool, self.files, "0.0.0.0")
        self.client = self.app.test_client()
        self.ids = [model["id"] for model in self.client.get("/api/models", headers=BEARER).json["models"]]
        self.secrets = {weights: self.share(weights=weights) for weights in (False, True)}

    def share(self, **fields):
        return self.client.post(f"/api/models/{self.ids[0]}/shares", json=fields, headers=BEARER).json[
            "secret"
        ]

    def walk(self, name, queries=("",), **options):
        """Calls every route, with `name` for each of its arguments."""
        for rule in self.app.url_map.iter_rules():
            path = re.sub(r"<any\((\w+).*?>", r"\1", rule.rule)
            path = re.sub("<.*?>", name, path)
            for method, query in itertools.product(sorted(rule.methods - {"OPTIONS", "HEAD"}), queries):
                response = self.client.open(path, method=method, query_string=query, buffered=True, **options)
                assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
                yield method, rule.rule, response

    def private_words(self, *, but):
        uploads = [folder.name for folder in (self.folder / "data" / "uploads").iterdir()]
        words = {TOKEN, self.folder.name, "private.onnx", *self.ids, *self.secrets.values(), *uploads}
        return [word.encode() for word in words - {but}]


def save_model(path):
    values = np.full((16, 16), WEIGHT)
    nodes = [
        helper.make_node("Constant", [], ["c"], "constant", value=numpy_helper.from_array(values)),
        helper.make_node("Add", ["w", "c"], ["y"], "add"),
    ]
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [16, 16])
    model = helper.make_model(helper.make_graph(nodes, "g", [], [y], [numpy_helper.from_array(values, "w")]))
    onnx.save(model, path, save_as_external_data=True, location=path.name + ".data", size_threshold=0)
    return path


def found_in(response, words):
    return [word for word in words if word in response.data + str(response.headers).encode()]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    pool = Pool(Settings())
    yield Team(tmp_path_factory.mktemp("servers-own-folder"), pool)
    pool.close_all()


@pytest.mark.parametrize("accept", ["*/*", "text/html"])
def test_a_stranger_gets_nothing_with_an_id_or_a_dead_link(team, accept):
    revoked, expired = team.share(), team.share(expires_in=1e-6)
    team.client.delete(f"/api/shares/{revoked}", headers=BEARER)
    snapshots = [folder.name for folder in (team.folder / "data" / "uploads").iterdir()]
    for name in (team.ids[0], revoked, expired, "0" * 16, *snapshots):
        for method, route, response in team.walk(name, headers={"Accept": accept}):
            if route not in FOR_ANYONE:
                assert response.status_code == 401, (method, route)
            elif route != "/health":
                assert response.status_code in (404, 410), route
            assert not found_in(response, [b"shared.onnx", *team.private_words(but=name)]), route


@pytest.mark.parametrize("weights", [False, True])
def test_a_links_holder_reads_what_was_shared_and_nothing_else(team, weights, capsys):
    secret = team.secrets[weights]
    readable, yielding = set(), set()
    for method, route, response in team.walk(secret, QUERIES):
        assert not found_in(response, team.private_words(but=secret)), route
        assert response.status_code < 500, route
        is_shared = "<model_id>" in route and (method, route) not in FOR_MEMBERS
        if route not in FOR_ANYONE and (not is_shared or (route in WITH_WEIGHTS and not weights)):
            assert response.status_code in (401, 403), (method, route)
        if response.status_code == 200:
            readable.add(route)
        if found_in(response, SPELLINGS):
            yielding.add(route)
    assert readable >= {"/s/<secret>", MODEL, *(MODEL + end for end in ("/scene", "/details", "/index"))}
    assert yielding >= WITH_WEIGHTS if weights else not yielding
    log = capsys.readouterr().err
    assert " link GET " in log
    assert secret not in log


@pytest.mark.parametrize("weights", [False, True])
def test_a_shared_comparison_yields_weights_only_if_it_has_them(team, weights):
    old = save_model(team.folder / "old.onnx")
    model = onnx.load(old)
    model.graph.node.insert(0, helper.make_node("Constant", [], ["gone"], value_floats=[float(WEIGHT)] * 100))
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.zeros((16, 16), np.float32), "w"))
    upload = {"file": (io.BytesIO(model.SerializeToString()), "old.onnx")}
    sides = {
        "old": team.client.post("/api/models", data=upload, headers=BEARER).json["id"],
        "new": team.ids[0],
    }
    comparison = team.client.post("/api/comparisons", json=sides, headers=BEARER).json["id"]
    shares = f"/api/models/{comparison}/shares"
    secret = team.client.post(shares, json={"weights": weights}, headers=BEARER).json["secret"]
    yielding = set()
    for _, route, response in team.walk(secret, ("", "change=0", "change=1", "key=v:gone&part=grid")):
        assert response.status_code < 500, route
        assert not found_in(response, [comparison.encode(), *team.private_words(but=secret)]), route
        if found_in(response, SPELLINGS):
            yielding.add(route)
    assert yielding >= {MODEL + "/answers/changes", *WITH_WEIGHTS} if weights else not yielding


def test_a_secret_is_no_token(team):
    headers = {"Authorization": f"Bearer {team.secrets[True]}"}
    answered = {route for _, route, r in team.walk(team.ids[0], headers=headers) if r.status_code != 401}
    assert answered == FOR_ANYONE


def test_a_damaged_snapshot_tells_no_path(team):
    before = set((team.folder / "data" / "uploads").iterdir())
    secret = team.share()
    (snapshot,) = set((team.folder / "data" / "uploads").iterdir()) - before
    (snapshot / "shared.onnx").unlink()
    for _, route, response in team.walk(secret):
        assert not found_in(response, team.private_words(but=secret)), route


def test_a_link_without_weights_has_none_on_loopback_either(team):
    local = signed_in_client(create_app(Settings(), Store(team.folder / "data"), Pool(Settings())))
    assert local.get(f"/api/models/{team.secrets[False]}/tensor.npy?key=v:w").status_code == 403
