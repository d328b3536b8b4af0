import select
import socket
from contextlib import contextmanager, suppress
from socketserver import ThreadingTCPServer
from threading import Thread

from playwright.sync_api import expect

from tests.serving import DEFAULT_TOKEN, running_server
from tests.small_models import chain

TOKEN = "a-token-for-these-tests"


def test_signing_in_keeps_the_view_and_a_links_holder_needs_no_token(browser):
    with running_server(env={"VIEWER_TOKEN": TOKEN}) as server, browser.new_context() as context:
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        sample = context.request.get(server.url + "api/models", headers=bearer).json()["samples"][0]["name"]
        model = context.request.post(f"{server.url}api/samples/{sample}", headers=bearer).json()
        share = context.request.post(f"{server.url}api/models/{model['id']}/shares", headers=bearer).json()
        page = context.new_page()
        open_another = page.get_by_label("Open another model")

        page.goto(share["url"])
        page.wait_for_selector("body[data-state=ready]")
        expect(open_another).to_have_count(0)
        expect(page.locator("a[href*=start]")).to_have_count(0)

        page.goto(model["url"] + "#v=1&q=Conv")
        page.get_by_label("Access token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not this server's token.")
        page.get_by_label("Access token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator(".find-box input")).to_have_value("Conv", timeout=30_000)
        page.click("#more-button")
        expect(open_another).to_be_visible()
        page.keyboard.press("Escape")
        assert page.evaluate("document.cookie") == ""
        assert TOKEN not in server.stderr()

        cookies = context.cookies()
        page.goto(server.url)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Access token")).to_be_visible()
        context.add_cookies(cookies)
        assert page.goto(model["url"]).status == 401


@contextmanager
def forwarded(port):
    """Another port that leads to this one, as with `ssh -L`."""

    def relay(near, *_):
        with socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
            while data := (source := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                (far if source is near else near).sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), relay) as tunnel:
        tunnel.daemon_threads = True
        Thread(target=tunnel.serve_forever, daemon=True).start()
        try:
            yield tunnel.server_address[1]
        finally:
            tunnel.shutdown()


def test_the_printed_address_signs_in_through_a_tunnel_and_leaves_the_address_bar(new_driver, tmp_path):
    driver = new_driver(signed_in=False)
    model = chain(tmp_path / "m.onnx", "Relu")
    with running_server(model, env=DEFAULT_TOKEN) as server, forwarded(server.port) as port:
        assert driver.page.request.get(server.url).status == 401
        driver.open(server.address.replace(f":{server.port}/", f":{port}/") + "#v=1&q=Relu")
        expect(driver.page.locator(".find-box input")).to_have_value("Relu")
        assert "token" not in driver.page.url
        driver.page.reload()
        driver.wait()
        driver.page.goto("about:blank")


def test_tabs_and_bookmarks_survive_a_restart_and_other_servers(new_driver, tmp_path):
    driver = new_driver(signed_in=False)
    page, model = driver.page, chain(tmp_path / "m.onnx", "Relu")
    with running_server(model, data_dir=tmp_path / "data", env=DEFAULT_TOKEN) as first:
        driver.open(first.address)
        driver.wait_for_shapes()
        bookmark = page.url
        with running_server(env=DEFAULT_TOKEN) as other, running_server(data_dir=tmp_path / "data") as chosen:
            assert all(page.request.get(each.address).ok for each in (other, chosen))
            assert all(page.request.get(each.url + "api/models").ok for each in (first, other, chosen))
    with running_server(model, data_dir=tmp_path / "data", env=DEFAULT_TOKEN, port=first.port):
        assert page.evaluate("fetch('api/models').then((answer) => answer.status)") == 200
        assert new_driver(signed_in=False).page.request.get(first.address).status == 401
        for address in (bookmark, first.address):
            page.goto("about:blank")
            driver.open(address)
        page.goto("about:blank")
