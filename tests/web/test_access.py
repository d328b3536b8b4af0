import re

import pytest

from viewer.web.access import rule_of


def test_every_route_declares_who_may_call_it(new_client):
    routes = new_client().application.view_functions
    assert routes
    assert [name for name, route in routes.items() if rule_of(route) is None] == []


def test_a_route_with_no_rule_is_refused(new_client):
    client = new_client()
    client.application.add_url_rule("/forgotten", view_func=lambda: "secret")
    assert client.get("/forgotten").status_code == 403


def test_no_route_takes_a_file_path(new_client, tmp_path):
    client = new_client()
    arguments = {name for rule in client.application.url_map.iter_rules() for name in rule.arguments}
    assert arguments == {"model_id", "secret", "kind", "name", "version", "asset", "run_id", "task_id"}
    (secret := tmp_path / "secret.js").write_text("secret")
    for name in (secret.as_posix(), "../" * 12 + secret.as_posix(), "..%2Fpackage.json"):
        for route in ("/static/0/", "/api/models/"):
            assert client.get(route + name, follow_redirects=True).status_code == 404


@pytest.mark.parametrize(
    ("listening_on", "host", "status"),
    [
        ("127.0.0.1", "127.0.0.1:8080", 200),
        ("127.0.0.1", "LOCALHOST:9000", 200),
        ("::1", "[::1]:8080", 200),
        ("127.0.0.1", "other.example", 403),
        ("127.0.0.1", "127.0.0.1.other.example:8080", 403),
        ("127.0.0.1", "other.example@localhost", 403),
        ("127.0.0.1", "[::1", 403),
        ("127.0.0.1", "192.0.2.1:8080", 403),
        ("0.0.0.0", "192.0.2.1:8080", 200),
        ("0.0.0.0", "other.example", 403),
        ("models.example", "models.example:8080", 200),
    ],
)
def test_host_header(new_client, listening_on, host, status):
    client = new_client(host=listening_on, token="sesame")
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer sesame"
    client._cookies = None  # The client itself would trip over a malformed host.
    assert client.get("/api/models", environ_overrides={"HTTP_HOST": host}).status_code == status


@pytest.mark.parametrize(
    "origin", ["http://other.example", "http://localhost:9", "https://localhost", "null"]
)
def test_a_foreign_origin_is_refused_on_every_route(new_client, origin):
    client = new_client()
    for rule in client.application.url_map.iter_rules():
        for method in rule.methods - {"HEAD"}:
            response = client.open(re.sub("<.*?>", "x", rule.rule), method=method, headers={"Origin": origin})
            assert (response.status_code, response.json["error"]["code"]) == (403, "foreign_origin")


def test_our_own_origin_is_accepted(new_client):
    assert new_client().get("/api/models", headers={"Origin": "http://localhost"}).status_code == 200
