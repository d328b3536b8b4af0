import json

import pytest

from viewer.inspector.markdown import markdown_tree


def paragraph(text, **options):
    return markdown_tree(text, **options)[0]["children"]


def test_raw_html_stays_text():
    assert paragraph("<script>alert(1)</script>") == ["<script>alert(1)</script>"]


def test_an_image_becomes_its_description():
    assert paragraph("![a plot](https://example.org/p.png)") == ["a plot"]


@pytest.mark.parametrize(
    "target", ["javascript:alert(1)", "data:image/png;base64,AA", "/api/models", "//a.b"]
)
def test_only_web_links_are_kept(target):
    assert all(isinstance(piece, str) for piece in paragraph(f"[x]({target})"))


def test_structure_is_kept():
    link = {"tag": "a", "href": "https://example.org", "children": ["x"]}
    assert markdown_tree("# T\n3. [x](https://example.org)") == [
        {"tag": "h1", "children": ["T"]},
        {"tag": "ol", "start": "3", "children": [{"tag": "li", "children": [link]}]},
    ]


def test_a_product_is_not_emphasis():
    assert "".join(paragraph("N*C*H", has_formulas=True)) == "N*C*H"


@pytest.mark.parametrize(
    "text", ["*" * 3000 + "deep" + "*" * 3000, "*a " * 2000 + "deep" + " b*" * 2000], ids=len
)
def test_deep_nesting_keeps_its_text(text):
    assert "deep" in json.dumps(markdown_tree(text))
