import re

from tests.build import model, node, save


def test_the_route_names_its_download_safely_and_refuses_bad_options(new_client, tmp_path):
    client = new_client(save(model([node("Relu", "x", "y")]), tmp_path, "a;b='é' &{x}.onnx"))
    url = f"/api/models/{client.get('/api/models').json['models'][0]['id']}/image"
    answer = client.get(f"{url}.svg?theme=dark&area=0,0,50,40&scale=2")
    assert answer.mimetype == "image/svg+xml"
    assert b'width="100" height="80"' in answer.data and b"#14171d" in answer.data
    plain = r"""attachment; filename="[\w.-]+\.svg"; filename\*=UTF-8''[\w.%-]+"""
    assert re.fullmatch(plain, answer.headers["Content-Disposition"], re.ASCII)
    for query in (
        "scale=0",
        "scale=nan",
        "theme=<b>",
        "area=1,2",
        "area=0,0,inf,1",
        "area=0,0,1e308,1&scale=9",
    ):
        assert client.get(f"{url}.png?{query}").status_code == 400, query
