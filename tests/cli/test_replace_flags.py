"""The flags of `viewer edit` that replace nodes and change types."""

import json
from argparse import ArgumentParser

import pytest

from viewer import edits
from viewer.cli.edit import add_flags
from viewer.errors import ViewerError


def described(*words):
    add_flags(parser := ArgumentParser())
    assert "--float16 [KEEP ...]" in parser.format_help()
    return parser.parse_args([__file__, "-o", "out.onnx", *map(str, words)]).edits


def test_the_flags_describe_the_same_edits_as_the_functions(tmp_path):
    (report := tmp_path / "precision.json").write_text(json.dumps({"to": "float16", "exclude": ["Mul:a"]}))
    words = "--replace a,b trt.plugins:Fused 1 x k:float=2 --replace-pattern GELU"
    words += " --element-type ids=int32 --nhwc x"
    assert described(
        *words.split(), "--replace", '["a,b"]', "Relu", "--float16", "--float16", "n", report
    ) == [
        edits.replace(["a", "b"], "Fused", domain="trt.plugins", attributes={"k:float": 2}, inputs=[1, "x"]),
        edits.replace_pattern("GELU"),
        edits.set_element_type("ids", "int32"),
        edits.make_nhwc("x"),
        edits.replace("a,b", "Relu"),
        edits.convert_to_float16(),
        edits.convert_to_float16(["n", "Mul:a"]),
    ]


def test_a_report_for_another_precision_is_refused(tmp_path):
    (report := tmp_path / "precision.json").write_text(json.dumps({"to": "int8", "exclude": []}))
    with pytest.raises(ViewerError, match="--to float16"):
        described("--float16", report)
