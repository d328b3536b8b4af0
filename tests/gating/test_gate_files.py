"""The gate's rules file, its Markdown report and the command."""

import json

import pytest
from markdown_it import MarkdownIt

from tests.build import model, node, port, save
from tests.serving import run_viewer
from viewer.errors import ViewerError
from viewer.gating.records import Figure, GateReport, Measure, RuleResult
from viewer.gating.report import report_markdown, report_text
from viewer.gating.rules import read_rules


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("target = []", "Did you mean targets?"),
        ("max = { mac = 1 }", "max.mac. Did you mean macs?"),
        ("max = { peak_memory = 1 }", "Did you mean peak_activation_bytes?"),
        ("outputs = { tolerence = 1 }", "Did you mean tolerance?"),
        ('accept = ["stale-typ"]', "Did you mean stale-type?"),
        ("max = { macs = nan }", "a number from 0"),
        ("max = { macs = true }", "a number from 0"),
        ("dims = { batch = 1.5 }", "a whole number"),
        ('targets = "qnn"', "a list"),
        ('interface = "equal"', '"compatible"'),
        ('outputs = { inputs = "absent" }', "does not exist"),
        ("outputs = { tolerances = { a.b = 1 } }", "in quotes"),
        ("max = {", "not valid TOML"),
    ],
)
def test_wrong_rules_are_refused(tmp_path, text, words):
    (path := tmp_path / "gate.toml").write_text(text)
    with pytest.raises(ViewerError) as raised:
        read_rules(path)
    assert words in raised.value.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bom_is_skipped_and_paths_follow_the_rules_file(tmp_path, encoding):
    (tmp_path / "samples").mkdir()
    (tmp_path / "npu.toml").write_text("max_opset = 13")
    (path := tmp_path / "gate.toml").write_text(
        'targets = ["npu.toml"]\noutputs.inputs = "samples/"', encoding
    )
    rules = read_rules(path)
    assert (rules.targets, rules.outputs.inputs) == (
        [("npu.toml", "max_opset = 13")],
        str(tmp_path / "samples"),
    )


NAMES = (
    "a|b", "`a", "``` x", "a``b`", "<img src=x>", "<!--", "[a](b)", "![a](b)", "https://example.com",
    "www.example.com", "@octocat", "#12", "GH-12", "deadbeef1", "a\n\n# b", "a\r- b", "1. a", "+ a",
    "> a", "**a**", "_a_", "~~a~~", "$a$", ":smile:", "&lt;", "a\\", "---", "\x1b[2J",
)  # fmt: skip


def test_names_stay_text_in_markdown():
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])

    def report(name):
        rules = [RuleResult(name, "fail", f"The input {name} was removed.", [name])]
        measures = [Measure("partitions", name, Figure(1, 1), Figure(2, 2))]
        return GateReport("fail", name, name, rules, measures, [name], [name])

    usual = [each.type for each in parser.parse(report_markdown(report("name")))]
    for name in NAMES:
        tokens = parser.parse(report_markdown(report(name)))
        assert [each.type for each in tokens] == usual, name
        inline = [child for each in tokens for child in each.children or ()]
        assert {each.type for each in inline} == {"text", "code_inline", "strong_open", "strong_close"}, name
        assert sum(each.type == "strong_open" for each in inline) == 1, name
        plain = "".join(each.content for each in inline if each.type == "text")
        assert not any(
            mark in plain for mark in ("@", "#", "<", "//", "www", "GH-", "deadbeef", "$", ":smile")
        ), name
        if name.isprintable():
            assert f"The input {name} was removed." in "".join(each.content for each in inline)
        assert report_text(report(name)).replace("\n", "").isprintable()


def test_the_command_exits_with_each_status_and_writes_its_reports(tmp_path):
    old = save(model([node("Relu", "x", "y")], "x", [port("y")]), tmp_path, "old.onnx")
    new = save(model([node("Relu", "z", "y")], "z", [port("y")]), tmp_path, "new.onnx")
    (rules := tmp_path / "gate.toml").write_text("max_growth_percent = { macs = 0 }")
    assert run_viewer("gate", new).returncode == 0
    failed = run_viewer("gate", new, "--baseline", old, "--json", "--markdown", tmp_path / "report.md")
    assert (failed.returncode, json.loads(failed.stdout)["verdict"]) == (1, "fail")
    markdown = (tmp_path / "report.md").read_text("utf-8")
    assert "named x, and is now named z" in markdown and "| Nodes | 1 | 1 | no change |" in markdown
    unknown = run_viewer("gate", new, "--rules", rules)
    assert unknown.returncode == 2 and "--baseline" in unknown.stdout
    refused = run_viewer("gate", new, "--baseline", old, "--markdown", old)
    assert refused.returncode == 2 and "is the model itself" in refused.stderr
