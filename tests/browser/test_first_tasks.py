"""A newcomer's first questions, asked as the README says to."""

from playwright.sync_api import expect

from tests.build import model, node, save
from tests.models import real_model
from tests.serving import running_server

PATIENT = {"timeout": 60_000}


def test_a_newcomer_gets_answers_and_sends_one(driver, page, new_driver, server, tmp_path):
    kokoro = real_model("kokoro")
    with running_server(kokoro) as own:
        driver.open(own.url)
        page.get_by_role("button", name="Answers").click()
        page.get_by_role("tab", name="Size").click()
        expect(page.get_by_role("tabpanel")).to_contain_text("Weights 325 MB", use_inner_text=True, **PATIENT)
        page.goto("about:blank")

    with running_server(real_model("minilm")) as own:
        driver.open(own.url)
        driver.wait_for_shapes()
        driver.press("/")
        page.keyboard.type("Softmax")
        expect(page.locator("#hits [role=option]")).to_have_count(6)
        driver.press("Enter", "Enter", "Enter")
        expect(page.locator(".ins-header")).to_contain_text("layer.2")
        shape = "float32[batch_size, 12, sequence_length, sequence_length]"
        expect(page.locator("[data-section=inputs]")).to_contain_text(shape)
        page.goto("about:blank")

    driver.open_file(server, real_model("silero_vad"))
    page.get_by_role("button", name="Main graph").click()
    driver.wait()
    branch = next(row[2] for row in driver.box("n:If_0")["rows"] if row[0].startswith("else: sr != 16000"))
    driver.click_toggle("n:If_0")
    driver.press("m")  # The minimap would lie on the branch's title.
    driver.click(branch)
    page.get_by_role("button", name="Share").click()
    page.get_by_label("Note (optional)").fill("8 kHz runs <here>")
    with page.expect_download(**PATIENT) as download:
        page.get_by_role("button", name="Save standalone HTML").click()
    download.value.save_as(tmp_path / "sent.html")

    reader = new_driver(offline=True)
    reader.open((tmp_path / "sent.html").as_uri())
    expect(reader.page.locator("#share-note")).to_contain_text("8 kHz runs <here>")
    expect(reader.page.locator("[data-label='runs when']")).to_contain_text("sr != 16000")
    assert reader.box(branch)["kind"] == "graph"
    assert reader.in_sight(*reader.title_of(branch))


def test_edges_pass_under_a_frames_header(driver, server):
    driver.open_file(server, real_model("llama32_dynamo"))
    driver.press("]", "0")
    boxes = driver.scene["boxes"]
    run = next(box for box in boxes if "picker" in box)
    crossings = {
        x for edge in driver.scene["edges"] for x, y in [edge["points"][-2:]] if abs(y - run["y"]) < 2
    }
    assert crossings
    driver.point_at(run["x"] + run["w"] / 2, run["y"] + 3)
    ground = driver.colour_at(run["x"] + 30, run["y"] + 3)
    seen = {driver.colour_at(x + aside, run["y"] + 3) for x in crossings for aside in (-1, 0, 1)}
    assert seen == {ground}


def test_the_trace_bar_steps_off_the_selected_box(driver, page, server, tmp_path):
    driver.open_file(server, save(model([node("Relu", "x", "y", "it")]), tmp_path))
    driver.press()
    box, size = driver.box("n:it"), page.evaluate("() => viewer.stage.size")
    corner = {"x": box["x"] + size["width"] / 2 - 100, "y": box["y"] - size["height"] / 2 + 85, "zoom": 1}
    page.evaluate("camera => viewer.stage.move(camera)", corner)
    driver.click("n:it")
    driver.press("u")
    bar = page.locator("#trace-bar").bounding_box()
    _, top = driver.on_screen(box["x"], box["y"])
    assert top > page.viewport_size["height"] - 120, "The box is where the bar usually is."
    assert bar["y"] + bar["height"] < top
