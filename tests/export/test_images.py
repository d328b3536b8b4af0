import json
import re
import struct
import xml.etree.ElementTree as ET

import pygraphviz
import pytest

from tests.build import graph, model, node, port, save
from viewer.cli.arguments import parse
from viewer.cli.export import image_arguments
from viewer.errors import ViewerError
from viewer.queries.exports import image_of_view
from viewer.settings import Settings
from viewer.workers.pool import ModelRef, Pool

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """`viewer export`, on one worker that is kept."""
    pool, folder = Pool(Settings()), tmp_path_factory.mktemp("images")

    def run(proto, suffix, *flags):
        view, options, variant = image_arguments(parse(["export", "m.onnx", "-o", "m", *flags]), suffix)
        return pool.run(
            ModelRef(str(save(proto, folder))), image_of_view(view=view, options=options, variant=variant)
        )

    yield run
    pool.close_all()


def texts(svg):
    return [text.text for text in ET.fromstring(svg).iter(f"{SVG}text")]


def laid_out(dot):
    return pygraphviz.AGraph(string=dot.decode()).draw(format="svg", prog="dot")


def links(dot):
    drawn = pygraphviz.AGraph(string=dot.decode())
    return sorted(tuple(re.match(r"\w+", end.attr["label"])[0] for end in edge) for edge in drawn.edges())


def branching():
    return model(
        [
            node("Relu", "x", "r"),
            node(
                "If",
                "c",
                "y",
                "choice",
                then_branch=graph([node("Sin", "r", "s")], "", "s", name="yes"),
                else_branch=graph([node("Cos", "r", "t")], "", "t", name="no"),
            ),
        ],
        [port("x", ("batch", 3)), port("c", (), 9)],
    )


def chain(length):
    names = ["x", *(f"v{at}" for at in range(1, length)), "y"]
    return [node("Relu", names[at], names[at + 1]) for at in range(length)]


@pytest.mark.parametrize("flags", [(), ("--horizontal",)])
def test_nothing_is_clipped(export, flags):
    root = ET.fromstring(export(branching(), ".svg", "--expand", "--transparent", *flags))
    left, top, width, height = map(float, root.get("viewBox").split())
    parts = [*root.iter(f"{SVG}rect"), *root.iter(f"{SVG}text")]
    assert {"Relu", "Sin", "Cos", "If"} <= {part.text for part in parts}
    for part in parts:
        x, y = float(part.get("x")), float(part.get("y"))
        assert left < x < x + float(part.get("width") or part.get("textLength")) < left + width
        assert top < y <= y + float(part.get("height", 0)) < top + height


@pytest.mark.parametrize(
    "name", ["<script>a</script>", '"];a->b["', "<unk>", "\\N\\n\\", '\\"', "&amp;{{7}}"]
)
def test_names_stay_text(export, name):
    proto = model([node(name, [name], [name + "2"], name)], [name], [name + "2"], name=name)
    for drawing in (export(proto, ".svg"), laid_out(export(proto, ".dot"))):
        assert texts(drawing).count(name) >= 2  # The input and the operator.
        assert b"<script" not in drawing
    assert len(pygraphviz.AGraph(string=export(proto, ".dot").decode()).edges()) == 2


def test_control_characters_are_spelled_out(export):
    name = "a\0\x1b\uffff"
    proto = model([node(name, [name], "y", name)], [port(name, (name,))], name=name)
    for drawing in (export(proto, ".svg"), laid_out(export(proto, ".dot"))):
        assert r"a\x00\x1b\uffff" in texts(drawing)
    assert export(proto, ".png").startswith(b"\x89PNG")


def test_dot_has_clusters_and_whole_edges(export):
    dot = export(branching(), ".dot", "--expand")
    whole = pygraphviz.AGraph(string=dot.decode())  # Its subgraphs die with it.
    (choice,) = whole.subgraphs()
    assert [branch.name.startswith("cluster") for branch in choice.subgraphs()] == [True, True]
    assert links(dot) == [
        ("Cos", "t"),
        ("Relu", "Cos"),
        ("Relu", "Sin"),
        ("Sin", "s"),
        ("c", "If"),
        ("s", "y"),
        ("t", "y"),
        ("x", "Relu"),
    ]
    assert "Sin" in texts(laid_out(dot))


def test_dot_joins_stubs(export):
    proto = model(
        [node("Neg", "x", "v0"), *(node("Add", f"v{at} x", f"v{at + 1}") for at in range(40))], "x", "v40"
    )
    assert texts(export(proto, ".svg", "--flat")).count("from x") > 1
    assert links(export(proto, ".dot", "--flat")).count(("x", "Add")) == 40


def test_a_root_by_name_key_or_link(export):
    key = "g:choice@then_branch"
    for flags in (("--root", "yes"), ("--group", key), ("--view", f"http://h/m/1#v=1&root={key}&sel=n:a")):
        assert {"Sin", "Cos", "Relu"} & set(texts(export(branching(), ".svg", *flags))) == {"Sin"}
    with pytest.raises(ViewerError, match="Did you mean 'yes'"):
        export(branching(), ".svg", "--root", "yess")
    with pytest.raises(ViewerError, match=key):
        export(branching(), ".svg", "--root", "choice")


def test_sizes_come_from_the_link_and_flags_win(export):
    link = ("--view", "#v=1&dim=batch=7")
    assert "f32[7, 3]" in texts(export(branching(), ".svg", *link))
    assert "f32[5, 3]" in texts(export(branching(), ".svg", *link, "--dim", "batch=5"))


def test_a_link_is_read_as_the_page_writes_it():
    arguments = parse(["export", "m.onnx", "-o", "m", "--view", "#v=1&open=m:a%2Cb,m:c+d&grouping=flat"])
    assert json.loads(image_arguments(arguments, ".svg")[0]) == {
        "grouping": "flat",
        "open": ["m:a,b", "m:c+d"],
    }


def test_a_png_too_large_names_a_scale_that_fits(export):
    proto = model(chain(700))
    with pytest.raises(ViewerError, match="SVG") as refusal:
        export(proto, ".png", "--flat")
    scale = re.search(r"scale to ([\d.]*\d)", refusal.value.message)[1]
    _, height = struct.unpack(">II", export(proto, ".png", "--flat", "--scale", scale)[16:24])
    assert 29_000 < height <= 32_767
