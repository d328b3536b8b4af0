"""What the page says about groups that the exporter did not name."""

from playwright.sync_api import expect

from tests.models import real_model


def test_a_link_to_a_node_opens_the_groups_of_a_small_model(driver, server):
    driver.open_file(server, real_model("resnet18"))
    assert driver.box("m:layer3")["title"] == "layer3 · 2 residual blocks"
    key = "n:/layer1/layer1.1/conv2/Conv"
    driver.follow(f"sel={key}&at={key},0,0,1")
    driver.page.reload()
    driver.wait()
    box = driver.box(key)
    assert driver.in_sight(box["x"], box["y"])


def test_released_keys_select_groups_that_have_grown_or_have_a_better_name(driver, server):
    driver.open_file(server, real_model("t5_encoder"))
    header = driver.page.get_by_label("Inspector", exact=True).locator("header").first
    for key, title in (("m:block.1-5", "block.0-5"), ("m:Unsqueeze%2C%20Cast%2C%20…", "attention mask")):
        driver.follow(f"sel={key}")
        expect(header).to_contain_text(title)
