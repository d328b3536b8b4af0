"""Figures: the aspect ratio, PDF, and the marks that an image carries."""

import json
import re
import sys
import xml.etree.ElementTree as ET
import zlib

import pytest

from tests.build import model, node, port, save
from tests.diagram.drawing import Drawing, box
from tests.models import real_model
from viewer.cli.arguments import parse
from viewer.cli.export import image_arguments
from viewer.errors import ViewerError
from viewer.export.image import image
from viewer.queries.exports import image_of_view
from viewer.queries.session import Session

SVG = "{http://www.w3.org/2000/svg}"
SELECTED, ERROR = "#2f58cf", "#c5302e"


def export(path, *flags, suffix=".svg"):
    view, options, variant = image_arguments(parse(["export", "m.onnx", "-o", "m", *flags]), suffix)
    return image_of_view(view=view, options=options, variant=variant).answer(Session(path, False))


def found(svg, tag, **attributes):
    return [each for each in ET.fromstring(svg).iter(SVG + tag) if attributes.items() <= each.attrib.items()]


def two_modules(length=3):
    """The Add of the second module is an error unless `length` is 3."""
    nodes = [
        node("Relu", "x", "a", "/stem/Relu"),
        node("Neg", "a", "b", "/stem/Neg"),
        node("Add", ["b", "other"], "c", "/head/Add"),
        node("Abs", "c", "y", "/head/Abs"),
    ]
    return model(nodes, [port("x", (3,)), port("other", (length,))])


@pytest.mark.parametrize("name", ["yolov8n", "unet", "minilm"])
def test_real_models_fit_a_slide(name):
    root = ET.fromstring(export(real_model(name), "--aspect", "16:9"))
    width, height = int(root.get("width")), int(root.get("height"))
    assert width / height == pytest.approx(16 / 9, rel=0.25)
    assert min(1920 / width, 1080 / height) > 1, "On a full HD slide, text is smaller than in the page."


def test_a_pdf_is_one_page_of_vectors_and_text(tmp_path):
    path = save(two_modules(), tmp_path)
    pdf, root = export(path, suffix=".pdf"), ET.fromstring(export(path))
    assert pdf.startswith(b"%PDF-")
    assert b"IBMPlexMono" in pdf
    assert b"/Subtype /Image" not in pdf
    (page,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", pdf)
    assert list(map(float, page)) == [float(root.get("width")), float(root.get("height"))]
    streams = re.findall(rb"stream\n(x.*?)\nendstream", pdf, re.DOTALL)
    assert any(re.search(rb"\bBT\b.*\bT[jJ]\b", zlib.decompress(each), re.DOTALL) for each in streams)
    sides = re.search(rb"/MediaBox \[(.*?)\]", export(path, "--scale", "100", suffix=".pdf"))[1]
    assert max(map(float, sides.split())) == 14_400


def test_pdf_without_its_library_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    with pytest.raises(ViewerError, match="pip install vl-convert-python"):
        export(save(two_modules(), tmp_path), suffix=".pdf")


def test_the_selection_is_drawn_only_when_asked(tmp_path):
    path = save(two_modules(), tmp_path)
    link = "--view=http://localhost/#grouping=flat&sel=v:a&selected=v:a,n:/head/Abs,n:/head/Add"
    assert SELECTED.encode() not in export(path, link)
    drawn = export(path, link, "--selection")
    assert len(found(drawn, "rect", stroke=SELECTED)) == 2
    assert len(found(drawn, "path", stroke=SELECTED)) == 1
    with pytest.raises(ViewerError, match="something is selected"):
        export(path, "--selection")


def test_an_error_is_marked_on_the_closed_box_that_holds_it_and_no_box_has_a_button(tmp_path):
    link = "--view=http://localhost/#grouping=grouped&all=closed"
    assert not found(export(save(two_modules(), tmp_path), link), "rect", fill=ERROR)
    path = save(two_modules(4), tmp_path)
    drawn, scene = export(path, link), Drawing(path).scene(grouping="grouped", all="closed")
    (badge,) = found(drawn, "rect", fill=ERROR)
    (head,) = [each for each in scene.boxes if each.title.startswith("head")]
    assert head.toggle
    assert (float(badge.get("x")), float(badge.get("y"))) == pytest.approx((head.x, head.y), abs=10)
    assert not found(drawn, "rect", width="12", height="12")


def test_titles_stay_readable_in_a_small_image(tmp_path):
    scene = Drawing(two_modules(), tmp_path).scene(grouping="grouped", all="closed")

    def size(**look):
        texts = found(image(scene, json.dumps(look | {"format": "svg"}).encode()), "text")
        (title,) = [text for text in texts if text.text.startswith("stem")]
        return float(title.get("font-size"))

    assert size() == size(scale=0.5) == 12
    assert size(scale=0.3) * 0.3 >= 7
    assert size(scale=0.6, zoom=0.3) == size(scale=0.3)


def test_a_badges_label_stays_text_and_its_box_must_exist(tmp_path):
    scene = Drawing(two_modules(), tmp_path).scene(grouping="flat")

    def drawn(index):
        badge = {"box": index, "tone": "error", "label": "<b>"}
        return image(scene, json.dumps({"format": "svg", "badges": [badge]}).encode())

    assert "× <b>" in [
        text.text for text in found(drawn(scene.boxes.index(box(scene, "n:/head/Add"))), "text")
    ]
    with pytest.raises(ViewerError, match="another picture"):
        drawn(len(scene.boxes))
