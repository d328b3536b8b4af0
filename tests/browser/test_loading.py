import pytest


@pytest.mark.parametrize("says_chromium", [True, False])
def test_the_first_modules_come_within_the_page_or_else_as_files(driver, server, says_chromium):
    def as_another_browser(route):
        headers = {name: text for name, text in route.request.headers.items() if name != "sec-ch-ua"}
        route.fulfill(response=route.fetch(headers=headers))

    if not says_chromium:
        driver.page.route("**/m/*", as_another_browser)
    fetched = []
    driver.page.on("request", lambda request: fetched.append(request.url))
    driver.open_sample(server, "nested")
    assert driver.scene["boxes"]
    assert any(url.endswith("/js/canvas/stage.js") for url in fetched) != says_chromium
