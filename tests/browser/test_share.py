from onnx import TensorProto

from tests.build import graph, model, node, port, save
from tests.serving import running_server

TOKEN = "a-token-of-the-tests"
NOTE = "Look <b>here</b></script>"


def choice(name, then):
    other = graph([node("Neg", "x", name + "_n")], [], name + "_n")
    branch = graph([then], [], then.output[0])
    return node("If", "c", name, name, then_branch=branch, else_branch=other)


def test_a_link_outlives_the_server_and_the_file_until_it_is_revoked(new_driver, tmp_path):
    nested = choice("y", choice("inner", node("Relu", "x", "r", "deep")))
    path = save(model([nested], [port("x"), port("c", (), TensorProto.BOOL)]), tmp_path)
    settings = {"data_dir": tmp_path / "data", "env": {"VIEWER_TOKEN": TOKEN}}
    signed_in = {"extra_http_headers": {"Authorization": f"Bearer {TOKEN}"}}

    with running_server(path, **settings) as server:
        sender = new_driver(**signed_in)
        sender.open(server.url)
        sender.wait_for_shapes()
        sender.press("/")
        sender.page.keyboard.type("deep")
        sender.page.wait_for_selector("#left >> text=deep")
        sender.press("Enter")
        sender.page.wait_for_function("() => viewer.store.state.selection.includes('deep')")
        sender.wait()
        sender.page.click("#share-button")
        sender.page.fill("#share-dialog textarea", NOTE)
        sender.page.click("text=Create link")
        link = sender.page.get_by_label("Link", exact=True).input_value()
        state, boxes = sender.state, sender.scene["boxes"]
        sender.page.goto("about:blank")

    save(model([node("Abs", "x", "y")]), tmp_path)
    with running_server(path, port=server.port, **settings):
        reader = new_driver()
        reader.open(link)
        reader.wait_for_shapes()
        assert (reader.state, reader.scene["boxes"]) == (state, boxes)
        assert reader.box(state["selection"])
        assert reader.page.inner_text("#share-note p") == NOTE
        assert reader.page.locator("#share-button").count() == 0

        sender.page.goto(server.url + "?start")
        sender.page.click("text=Revoke")
        sender.page.click("text=Revoke permanently")
        sender.page.wait_for_selector(".share-links", state="detached")
        reader.page.reload()
        assert reader.page.inner_text("h1") == "This view is no longer shared"
        reader.forgive_refusals()
