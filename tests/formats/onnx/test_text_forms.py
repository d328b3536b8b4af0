import pytest

from tests.build import model, named, node, port, tensor
from tests.forms import TEXT_FORMS
from viewer.errors import ViewerError
from viewer.formats.choose import choose_models, model_files
from viewer.formats.onnx import read

MODEL = model([node("Add", "x w", "t"), node("Relu", "t", "y")], "x", [port("y")], [tensor("w", [1, 2, 3])])
MODEL.doc_string = "Größe"
SAVED = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "be with bom": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "le": lambda text: text.encode("utf-16-le"),
    "be": lambda text: text.encode("utf-16-be"),
    "ansi": lambda text: text.encode("cp1252"),
    "blank lines": lambda text: f"\n\n  {text}\n\n\x1a".encode(),
    "fenced": lambda text: f"```text\n{text}\n```\n".encode(),
    "licence": lambda text: ("# ir_version: none, graph { of words }\n" * 200 + text).encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", TEXT_FORMS)
def test_however_it_is_saved(tmp_path, form, saved):
    (tmp_path / "m.onnx").write_bytes(SAVED[saved](TEXT_FORMS[form](MODEL)))
    source = read(tmp_path / "m.onnx")
    assert [each.op_type for each in source.model.nodes] == ["Add", "Relu"]
    assert (source.model.doc, source.model.opsets) == ("Größe", {"": 18})
    assert named(source, "w").initializer.elements() == [1, 2, 3]


@pytest.mark.parametrize("saved", ["clean", "notepad"])
@pytest.mark.parametrize(
    "text",
    [
        'ir_version: 8\ngraph {\n  nme: "g"\n}',
        'ir_version: 8\ngraph {\n  name: "g\n}',
        '{\n"irVersion": 8,\n"graph": {,}\n}',
        '{\n"irVersion": 8,\n"graph": {"nme": "g"}\n}',
        "<ir_version: 8>\ng (float x) => (float y) {\n  y = Relu(x;\n}",
    ],
)
def test_an_error_names_its_line(tmp_path, text, saved):
    (tmp_path / "m").write_bytes(SAVED[saved](text))
    with pytest.raises(ViewerError, match="m, line 3, is not valid ONNX"):
        read(tmp_path / "m")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"architectures": ["Bert"], "graph": 1}', "is JSON, but not"),
        ("Dear reader: hello", "is text, but not"),
        ('node {\n name: "x"\n op: "Placeholder"\n}', "TensorFlow"),
        ("ir_version: 8", "holds no graph"),
        ("ir_version: 8" + " " * 2**20, "limit is 1 MB. Raise VIEWER_TEXT_MB"),
        ('{"irVersion": 8, "\\ud800": 1}', "half of a surrogate pair"),
        ('{"floatData": [1' + "0" * 400 + "]}", "not valid ONNX JSON"),
        # With a pattern that backtracks, these two take many minutes.
        ('{"' + '\\"' * 500_000, "is JSON, but not"),
        ("```" + "####" * 200_000, "is text, but not"),
    ],
    ids=range(9),
)
def test_refusals(tmp_path, monkeypatch, text, cause):
    monkeypatch.setenv("VIEWER_TEXT_MB", "1")
    (tmp_path / "m").write_text(text)
    with pytest.raises(ViewerError, match=cause):
        read(tmp_path / "m")


def test_a_folder_offers_text_models_and_no_other_text(tmp_path):
    for name, write in TEXT_FORMS.items():
        (tmp_path / name).write_text(write(MODEL), "utf-16")
    (tmp_path / "config.json").write_text('{"graph": {}, "model_type": "bert"}')
    (tmp_path / "export.py").write_text("print(model.ir_version)\n")
    (tmp_path / "input_0.pb").write_bytes(tensor("x", [1]).SerializeToString())
    assert [path.name for path in model_files(tmp_path)] == sorted(TEXT_FORMS)
    assert choose_models([tmp_path / "config.json", tmp_path / "syntax"])[0].name == "syntax"
