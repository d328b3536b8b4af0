"""Signing out ends the session itself, and not only the browser's copy of its cookie."""

import hashlib

import pytest
from itsdangerous import TimestampSigner

from tests.serving import SIGNED_IN, TOKEN
from viewer.web.credentials import cookie_for

NAME = cookie_for(TOKEN, None)[0]
RELEASED = TimestampSigner(TOKEN, salt="viewer sign-in", digest_method=hashlib.sha256)


@pytest.mark.parametrize("is_from_release", [False, True])
def test_every_copy_of_the_cookie_ends_on_every_server_of_the_store(new_client, is_from_release):
    browser, colleague, other_server = (new_client(token=TOKEN) for _ in range(3))
    for client in (browser, colleague):
        client.post("/api/session", headers=SIGNED_IN)
    if is_from_release:
        browser.set_cookie(NAME, RELEASED.sign("member").decode())
    copies = [browser.get_cookie(NAME).value]
    assert browser.get(f"/?token={TOKEN}").status_code == 200
    copies.append(browser.get_cookie(NAME).value)

    def statuses():
        return [
            other_server.application.test_client(use_cookies=False)
            .get("/api/models", headers={"Cookie": f"{NAME}={copy}"})
            .status_code
            for copy in copies
        ]

    assert statuses() == [200, 200]
    assert browser.delete("/api/session").json == {"signed_in": False}
    assert browser.get_cookie(NAME) is None
    assert statuses() == [401, 401]
    assert colleague.get("/api/models").status_code == 200
    browser.post("/api/session", headers=SIGNED_IN)
    assert browser.get("/api/models").status_code == 200


def test_a_sign_out_that_cannot_be_recorded_fails(new_client, tmp_path):
    browser = new_client(token=TOKEN)
    browser.post("/api/session", headers=SIGNED_IN)
    (tmp_path / "data/signed-out").touch()
    assert browser.delete("/api/session").status_code == 507
    assert browser.get_cookie(NAME)
