import re

from tests.build import save
from tests.export.test_stripped_images import private, words


def test_the_route_strips_the_image_but_not_the_page(new_client, tmp_path):
    client = new_client(save(private(), tmp_path))
    address = "/api/models/" + client.get("/api/models").json["models"][0]["id"]
    assert "731.5" in client.post(address + "/scene").text
    assert not re.search("731|lovelace", words(client.get(address + "/image.svg").data))
