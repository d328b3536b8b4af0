import pytest
from msgspec.structs import replace

from tests.diagram.drawing import Drawing
from tests.diagram.geometry import faults
from tests.models import REAL_MODELS, corpus, real_model


def assert_tidy(drawing):
    views = [
        {},
        {"grouping": "flat", "all": "open"},
        {"grouping": "grouped", "all": "open"},
        {"grouping": "grouped", "all": "open", "options": ("horizontal", "names")},
    ]
    for view in views:
        assert list(faults(drawing.scene(**view)))[:5] == [], view


@pytest.mark.parametrize("path", corpus("binary"))
def test_corpus_scenes_are_tidy(path):
    assert_tidy(Drawing(path))


@pytest.mark.parametrize("name", REAL_MODELS)
def test_real_scenes_are_tidy(name):
    assert_tidy(Drawing(real_model(name)))


def test_the_check_sees_a_box_out_of_place():
    scene = Drawing(real_model("resnet50")).scene()
    first, second = scene.boxes[1:3]
    scene.boxes[2] = replace(second, y=first.y + first.h - 5)
    found = " ".join(faults(scene))
    assert "overlaps" in found
    assert "runs through" in found
    assert "lies on" in found
