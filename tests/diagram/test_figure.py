"""Pictures that are wrapped for an aspect ratio."""

import pytest

from tests import build
from tests.diagram.drawing import Drawing
from tests.diagram.geometry import faults
from tests.diagram.random_models import random_model
from tests.diagram.test_first_screen import chain, modules_with_skips
from viewer.diagram import View
from viewer.diagram.figure import aspect_ratio
from viewer.errors import ViewerError


def wiring(scene):
    """The page's colours and badges name boxes by index, so a figure must keep their order."""
    return [(box.kind, box.key, box.parent) for box in scene.boxes], [
        (edge.key, edge.source, edge.target) for edge in scene.edges
    ]


@pytest.mark.parametrize("options", [(), ("horizontal",), ("no-shapes",)])
@pytest.mark.parametrize("make", [modules_with_skips, random_model])
def test_a_figure_has_the_pages_boxes_and_edges_and_is_tidy(tmp_path, make, options):
    moved = 0
    for seed in range(6):
        drawing = Drawing(make(seed), tmp_path)
        view = View(grouping="grouped" if seed % 3 else "flat", all="open" * (seed > 3), options=options)
        plain = drawing.diagram.scene(view, drawing.shapes)
        figure = drawing.diagram.scene(view, drawing.shapes, aspect="3:1" if seed % 2 else "1:1")
        assert wiring(figure) == wiring(plain)
        assert list(faults(figure)) == [], seed
        moved += figure.height != plain.height
    assert moved


@pytest.mark.parametrize("options", [(), ("horizontal",)])
@pytest.mark.parametrize(("aspect", "ratio"), [("16:9", 16 / 9), ("3:4", 0.75), ("3", 3)])
def test_a_long_flat_chain_comes_near_the_shape(tmp_path, options, aspect, ratio):
    drawing = Drawing(build.model(chain("n", 200, "x", "y")), tmp_path)
    scene = drawing.diagram.scene(View(grouping="flat", options=options), drawing.shapes, aspect=aspect)
    assert scene.width / scene.height == pytest.approx(ratio, rel=0.25)


@pytest.mark.parametrize("text", ["wide", "16:", "0:9", "9:0", "-16:-9", "nan", "inf:inf", "1:2:3", "99:1"])
def test_what_is_no_aspect_ratio(text):
    with pytest.raises(ViewerError, match="such as 16:9"):
        aspect_ratio(text)
