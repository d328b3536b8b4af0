from playwright.sync_api import expect

from tests.serving import running_server

TOKEN = "a-token-for-these-tests"


def test_signing_in_keeps_the_view_and_a_links_holder_needs_no_token(browser):
    with running_server(env={"VIEWER_TOKEN": TOKEN}) as server, browser.new_context() as context:
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        sample = context.request.get(server.url + "api/models", headers=bearer).json()["samples"][0]["name"]
        model = context.request.post(f"{server.url}api/samples/{sample}", headers=bearer).json()
        share = context.request.post(f"{server.url}api/models/{model['id']}/shares", headers=bearer).json()
        page = context.new_page()
        open_another = page.get_by_role("button", name="Open another model")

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
        expect(open_another).to_be_visible()
        assert page.evaluate("document.cookie") == ""
        assert TOKEN not in server.stderr()
