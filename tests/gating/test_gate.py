"""The gate's verdicts on small models, each broken in one way."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from tests.build import graph, model, node, port, save, tensor
from viewer.gating.records import decode_report
from viewer.gating.report import report_markdown, report_text
from viewer.gating.rules import rules_from
from viewer.queries.diff import diff
from viewer.queries.gate import gate
from viewer.queries.session import Session

ALL = {
    "dims": {"batch": 1, "sequence": 4},
    "max": {"file_bytes": 100_000_000, "macs": 2e9, "opset": 18},
    "max_growth_percent": {"file_bytes": 5, "macs": 0},
    "outputs": {"tolerance": 1e-3},
}
WEIGHT = np.random.default_rng(0).normal(size=(64, 64))
SHAPE = ("batch", "sequence", 64)


def net(*, x="x", shape=SHAPE, out=None, last=None, extra=(), inner="h", weight=WEIGHT):
    nodes = [node("MatMul", [x, "w"], [inner], inner), *(last or [node("Relu", [inner], "y", f"{inner}2")])]
    return model(nodes, [port(x, shape)], [port("y", out or shape)], [tensor("w", weight), *extra])


@pytest.fixture
def judge(tmp_path):
    def judge(new, old=None, **rules):
        def saved(proto, name):
            return save(proto, tmp_path, name) if isinstance(proto, onnx.ModelProto) else proto

        baseline = old and str(saved(old, "old.onnx"))
        request = gate(folder=str(tmp_path), baseline=baseline, rules=rules_from(rules, tmp_path).encoded())
        return decode_report(request.answer(Session(saved(new, "new.onnx"), False)))

    return judge


def not_passed(report):
    return {each.rule: each.verdict for each in report.rules if each.verdict != "pass"}


def external(proto, folder, name):
    onnx.save(proto, folder / name, save_as_external_data=True, location=f"{name}.data")
    return folder / name


def test_a_new_producer_and_renamed_inner_nodes_pass(judge):
    new = net(inner="other")
    new.producer_version = "99"
    report = judge(new, net(), **ALL, targets=["onnxruntime"], interface="same")
    assert report.passed and len(report.rules) == 9
    macs = next(each for each in report.measures if each.name == "macs")
    assert (macs.old.value, macs.new.value) == (4 * 64 * 64, 4 * 64 * 64)


@pytest.mark.parametrize("rules", [{}, ALL])
@pytest.mark.parametrize("change", [{"x": "image"}, {"shape": (1, "sequence", 64)}])
def test_a_renamed_input_and_a_narrowed_axis_fail(judge, change, rules):
    assert not_passed(judge(net(**change), net(), **rules)) == {"interface": "fail"}
    assert judge(net(**change), net(), interface="any").passed


def test_more_bytes_fail_also_in_external_data(judge, tmp_path):
    def larger():
        return net(extra=[tensor("spare", np.ones(410))])

    grown = {"max_growth_percent.file_bytes": "fail"}
    assert not_passed(judge(larger(), net(), **ALL)) == grown
    old, new = external(net(), tmp_path, "a.onnx"), external(net(), tmp_path, "b.onnx")
    with (tmp_path / "b.onnx.data").open("ab") as data:
        data.write(bytes(1640))
    assert not_passed(judge(new, old, **ALL)) == grown


def test_an_appended_softmax_fails(judge):
    last = [node("Relu", "h", "r"), node("Softmax", "r", "y")]
    assert not_passed(judge(net(last=last), net(), **ALL)) == {"outputs": "fail"}


def decoder(pasts=("key", "value"), presents=("key", "value")):
    nodes = [node("MatMul", "x w", "key"), node("Relu", "x", "value")]
    for past, new, present in zip(pasts, ("key", "value"), presents, strict=True):
        nodes.append(node("Concat", [f"past.0.{past}", new], [f"present.0.{present}"], axis=1))
    inputs = [port("x", SHAPE), *(port(f"past.0.{each}", ("batch", "past", 64)) for each in ("key", "value"))]
    outputs = [port(f"present.0.{each}", ("batch", "total", 64)) for each in ("key", "value")]
    return model(nodes, inputs, outputs, [tensor("w", WEIGHT)])


@pytest.mark.parametrize("swapped", ["pasts", "presents"])
def test_a_swapped_cache_fails(judge, swapped):
    new = decoder(**{swapped: ("value", "key")})
    assert not_passed(judge(new, decoder(), outputs={})) == {"interface": "fail", "outputs": "fail"}
    assert judge(decoder(), decoder(), outputs={}).passed


def reshaped(*shape):
    return {"last": [node("Reshape", "h to", "y")], "extra": [tensor("to", shape, np.int64)]}


@pytest.mark.parametrize(
    "change",
    [
        {"shape": ("n", "n", 64)},
        reshaped(1, 4, 64),
        {"last": [node("Add", "h b", "y")], "extra": [tensor("b", np.zeros((4, 64)))]},
        {"last": [node("Transpose", "h", "y", perm=[1, 0, 2])], "out": ("sequence", "batch", 64)},
        {"last": [node("ReduceMean", "h", "y")], "out": (None, None, None)},
    ],
    ids=["tied axes", "constant reshape", "broadcast", "transposed output", "reduced output"],
)
def test_breaks_that_the_declared_types_hide_fail(judge, change, tmp_path):
    assert not_passed(judge(net(**change), net()))["interface"] == "fail"
    assert diff_says_callers_break(tmp_path)


def diff_says_callers_break(folder):
    """Ask `viewer diff` about the two models that were judged last."""
    request = diff(old_path=str(folder / "old.onnx"), as_json=True, everything=False, weights=False)
    output = json.loads(request.answer(Session(folder / "new.onnx", False)))
    return json.loads(output["report"])["breaks_callers"]


def test_a_removed_input_with_a_default_breaks_callers(judge, tmp_path):
    old = net()
    old.graph.input.append(port("w", (64, 64)))
    assert judge(net(), old).verdict == "fail" and diff_says_callers_break(tmp_path)
    assert judge(old, net()).passed and not diff_says_callers_break(tmp_path)


def test_an_output_axis_that_follows_another_formula_fails(judge):
    def strided(stride, side="side"):
        conv = node("Conv", "x w", "y", strides=[stride])
        ports = [port("x", (1, 1, side))], [port("y", (1, 1, None))]
        return model([conv], *ports, [tensor("w", np.ones((1, 1, 3)))])

    assert not_passed(judge(strided(32), strided(16))) == {"interface": "fail"}
    assert judge(strided(2, "length"), strided(2)).passed
    forgetful = decoder()
    forgetful.graph.node[-1].CopyFrom(node("Identity", "value", ["present.0.value"]))
    assert not_passed(judge(forgetful, decoder())) == {"interface": "fail"}


def test_dims_do_not_hide_that_a_device_needs_fixed_sizes(judge):
    rules = {"dims": ALL["dims"], "targets": ["nnapi"], "allow_estimates": True}
    assert judge(net(shape=(1, 4, 64)), **rules).passed
    assert not_passed(judge(net(), **rules)) == {"targets.nnapi": "fail"}


def test_an_output_may_be_added_only_at_the_end(judge):
    last, first = net(), net()
    last.graph.output.append(port("h", SHAPE))
    first.graph.output.insert(0, port("h", SHAPE))
    assert judge(last, net(), outputs={}).passed
    assert not_passed(judge(last, net(), interface="same")) == {"interface": "fail"}
    assert not_passed(judge(first, net())) == {"interface": "fail"}


def test_widened_and_renamed_axes_are_compatible(judge):
    assert judge(net(), net(shape=(1, 4, 64)), **ALL).passed
    assert judge(net(shape=("n", "length", 64)), net()).passed
    assert judge(net(**reshaped(1, 4, 64), inner="h"), net(**reshaped(1, 4, 64))).passed


def test_a_rule_without_its_baseline_is_not_judged(judge):
    assert judge(net()).passed
    report = judge(net(), **ALL, interface="compatible")
    needy = "interface", "outputs", "max_growth_percent.macs", "max_growth_percent.file_bytes"
    assert report.verdict == "unknown" and not_passed(report) == dict.fromkeys(needy, "unknown")


def test_assumed_sizes_and_lower_bounds_never_pass(judge):
    limits = {"macs": 1e12, "peak_activation_bytes": 1e12}
    assert not_passed(judge(net(), max=limits)) == {f"max.{name}": "unknown" for name in limits}
    custom = net(shape=(1, 4, 64), last=[node("Mystery", "h", "y", domain="my")])
    custom.opset_import.add(domain="my", version=1)
    assert judge(custom, max={"macs": 1e12}).verdict == "unknown"
    assert judge(custom, max={"macs": 4 * 64 * 64 - 1}).verdict == "fail"
    assert not_passed(judge(net(), dims={"bacth": 1})) == {"dims.bacth": "unknown"}


def test_a_smaller_batch_does_not_hide_growth(judge):
    rules = {"dims": {"batch": 1, "sequence": 4}, "max_growth_percent": {"macs": 0}}
    assert not_passed(judge(net(), net(shape=(8, 4, 64)), **rules)) == {"max_growth_percent.macs": "unknown"}
    assert judge(net(x="renamed"), net(shape=(8, 4, 64)), **rules, interface="any").verdict == "unknown"


def test_limits_are_inclusive(judge):
    peak = 2 * 4 * 64 * 4  # An input and an output of float32[1, 4, 64].
    assert judge(net(), dims=ALL["dims"], max={"peak_activation_bytes": peak}).passed
    assert judge(net(), dims=ALL["dims"], max={"peak_activation_bytes": peak - 1}).verdict == "fail"
    assert judge(net(), max={"opset": 17}).verdict == "fail"


def test_missing_weights_never_pass(judge, tmp_path):
    lacking = external(net(), tmp_path, "a.onnx")
    (tmp_path / "a.onnx.data").unlink()
    unknown = dict.fromkeys(("max_growth_percent.file_bytes", "outputs"), "unknown")
    assert not_passed(judge(net(), lacking, **ALL)) == unknown
    assert not_passed(judge(lacking, net(), **ALL)) == unknown | {
        "errors": "fail",
        "max.file_bytes": "unknown",
    }


def test_a_target_that_is_unknown_or_misspelt_is_not_judged(judge, tmp_path):
    (tmp_path / "npu.toml").write_text("max_opset = 13")
    report = judge(net(), targets=["onnxruntime==1.16", "npu.toml", "nothing"], max={"partitions": 9})
    assert not_passed(report) == {
        "targets.onnxruntime==1.16": "fail",  # Its highest IR version is 9.
        "targets.npu.toml": "fail",
        "targets.nothing": "unknown",
        "max.partitions": "unknown",
    }
    assert judge(net(), targets=["onnxruntime==1.20"]).verdict == "unknown"


def test_the_reports_say_how_to_get_a_figure_that_is_unknown(judge):
    unsized, sized = judge(net()), judge(net(), dims=ALL["dims"])
    for written in (report_text, report_markdown):
        assert "Give batch, sequence a size in dims." in written(unsized)
        assert "a size in dims" not in written(sized)


def test_an_accepted_finding_does_not_hide_another(judge):
    new = net()
    new.graph.value_info.append(port("h", SHAPE, TensorProto.INT32))
    assert judge(new).verdict == "fail"
    assert judge(new, accept=["stale-type"]).passed
    report = judge(new, accept=[{"rule": "stale-type", "at": "other"}])
    assert report.verdict == "fail" and "stale-type at other" in report.notes[0]
    assert judge(new, accept=[{"rule": "stale-type", "at": "h"}]).passed


def two_outputs(first=1.0, second=1.0, top=1e9):
    nodes = [node("Mul", "x p", "a"), node("Min", "x top", "m"), node("Mul", "m q", "b")]
    numbers = [tensor("p", first), tensor("q", second), tensor("top", top)]
    return model(nodes, "x", [port("a"), port("b")], numbers)


def test_each_output_has_its_own_tolerance(judge):
    outputs = {"tolerance": 1e-4, "tolerances": {"a": 0.1}}
    assert judge(two_outputs(first=1.01), two_outputs(), outputs=outputs).passed
    assert judge(two_outputs(second=1.01), two_outputs(), outputs=outputs).verdict == "fail"
    assert judge(two_outputs(), two_outputs(), outputs={"tolerances": {"c": 1}}).verdict == "unknown"


def test_one_sample_of_many_fails(judge, tmp_path):
    (tmp_path / "samples").mkdir()
    for name, value in (("low", 1), ("high", 5000), ("middle", 2)):
        np.save(tmp_path / "samples" / name, np.full((2, 3), value, np.float32))
    assert judge(two_outputs(), two_outputs(), outputs={"inputs": "samples/"}).passed
    (*_, outputs) = judge(two_outputs(top=1000), two_outputs(), outputs={"inputs": "samples/"}).rules
    assert outputs.verdict == "fail" and "high.npy" in outputs.message


def test_an_estimate_passes_only_if_it_is_allowed(judge, tmp_path):
    (tmp_path / "npu.toml").write_text('operators = ["Relu"]\ndevice = true')
    split = model([node("Relu", "x", "a"), node("Sin", "a", "b"), node("Relu", "b", "y")], "x", [port("y")])
    rules = {"targets": ["npu.toml"], "allow_estimates": True}
    assert judge(split, **rules, max={"partitions": 2}).passed
    assert not_passed(judge(split, **rules, max={"partitions": 1})) == {"max.partitions": "fail"}
    strict = judge(split, targets=["npu.toml"], max={"partitions": 2})
    assert not_passed(strict) == {"targets.npu.toml": "unknown", "max.partitions": "unknown"}
    # Only the Relu is on the device, and the MatMul is not.
    assert not_passed(judge(net(shape=(1, 4, 64)), **rules)) == {"targets.npu.toml": "fail"}
    assert not_passed(judge(net(), **rules)) == {"targets.npu.toml": "unknown"}
    on_cpu = model([node("Sin", "x", "y")], "x", [port("y")])
    assert judge(on_cpu, **rules, max={"partitions": 2}).verdict == "fail"


def test_unnamed_axes_cannot_be_narrowed_inside(judge):
    free = {"shape": (None, None, 64)}
    assert judge(net(**free, inner="other"), net(**free)).passed
    assert judge(net(**free, **reshaped(1, 4, 64)), net(**free)).verdict == "fail"
    assert judge(net(**free, last=[node("ReduceMean", "h", "y")]), net(**free)).verdict == "fail"


def test_a_shorter_table_of_positions_fails(judge):
    def positioned(rows):
        last = [
            node("Shape", "h", "n", start=1, end=2),
            node("Slice", "table zero n", "p"),
            node("Add", "h p", "y"),
        ]
        return net(last=last, extra=[tensor("table", np.ones((rows, 64))), tensor("zero", [0], np.int64)])

    assert not_passed(judge(positioned(100), positioned(120))) == {"interface": "fail"}
    assert judge(positioned(120), positioned(100)).passed


def test_a_costlier_branch_does_not_hide_growth_in_the_other(judge):
    def branching(cheap):
        twice = graph([node("MatMul", "x w", "a"), node("MatMul", "a w", "b")], [], [port("b", (1, 64))])
        inputs = [port("x", (1, 64)), port("first", (), TensorProto.BOOL)]
        choice = node(
            "If", "first", "y", then_branch=twice, else_branch=graph([cheap], [], [port("c", (1, 64))])
        )
        return model([choice], inputs, [port("y", (1, 64))], [tensor("w", WEIGHT)])

    both = branching(node("MatMul", "x w", "c")), branching(node("Relu", "x", "c"))
    rules = {"max": {"macs": 2 * 64 * 64}, "max_growth_percent": {"macs": 0}}
    assert not_passed(judge(*both, **rules)) == {"max_growth_percent.macs": "unknown"}
    assert judge(*both, **rules, input_values={"first": False}).verdict == "fail"


def test_another_format_is_not_judged_unless_a_figure_fails(judge, tmp_path):
    ends = '<port id="0" precision="FP32"><dim>1</dim></port>'
    (path := tmp_path / "model.xml").write_text(
        '<?xml version="1.0"?><net name="n" version="11"><layers>'
        '<layer id="0" name="x" type="Parameter" version="opset1"><data shape="1" element_type="f32"/>'
        f'<output>{ends}</output></layer><layer id="1" name="y" type="Result" version="opset1">'
        f'<input>{ends}</input></layer></layers><edges><edge from-layer="0" from-port="0" to-layer="1" '
        'to-port="0"/></edges></net>'
    )
    unknown = dict.fromkeys(("errors", "interface", "outputs"), "unknown")
    assert not_passed(judge(path, net(), outputs={})) == unknown
    assert judge(path, max={"file_bytes": 10}).verdict == "fail"
