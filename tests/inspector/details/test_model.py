import json

import pytest
from onnx import helper

from tests.inspector.details.panels import FUNCTIONS, NESTED, Panels, model_of, parsed, ties
from tests.models import real_model


def test_the_model_panel_says_what_the_file_says(tmp_path):
    model = parsed("g (float[batch, 3] x) => (float[batch, 3] y) { y = Relu(x) }")
    model.producer_name, model.producer_version, model.domain = "maker", "2.1", "org.example"
    model.model_version, model.doc_string = 0x0001000200000159, "A **net**"
    helper.set_model_props(model, {"model_author": "A lab", "license": "MIT", "stride": "32"})
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    model.training_info.add().algorithm.CopyFrom(helper.make_graph([], "step", [], []))
    panels = Panels.of(model, tmp_path)
    facts = panels.rows("", "overview")
    expected = {
        "IR version": "10",
        "opsets": "ai.onnx 17\nmy 1",
        "producer": "maker 2.1",
        "domain": "org.example",
        "author": "A lab",
        "licence": "MIT",
        "nodes": "1",
    }
    assert {label: facts[label]["text"] for label in expected} == expected
    assert facts["version"]["note"] == "1.2.345"
    assert list(panels.rows("", "metadata")) == ["stride"]
    assert panels.items("", "inputs")[0]["note"] == "dynamic axis 0\nDATA_BATCH, ?"
    assert panels.items("", "description")[0]["tree"][0]["children"][1]["tag"] == "strong"
    assert panels(panels.items("", "training")[0]["root"])["kind"] == "Training graph"


def test_a_thousand_inputs_make_a_small_panel(tmp_path):
    panels = Panels.of(model_of([], inputs=[f"x{index}" for index in range(1000)]), tmp_path)
    assert len(json.dumps(panels(""))) < 5000
    *shown, more = panels.items("", "inputs")
    assert len(shown) + more["count"] == 1000


def test_a_stack_trace_is_shown_as_source(tmp_path):
    node = helper.make_node("Relu", ["x"], ["y"], "it")
    node.doc_string = "/env/torch/nn/modules/module.py(1501): _call_impl\n/src/net.py(12): forward\n"
    panels = Panels.of(model_of([node]), tmp_path)
    frame, fold = panels.items("n:it", "source")
    assert (frame["file"], frame["line"], fold["title"]) == ("/src/net.py", 12, "1 PyTorch frame")
    assert panels.items("n:it", "description") == []


def linked_keys(found):
    if isinstance(found, dict):
        yield from (found[name] for name in ("key", "root") if name in found and "text" not in found)
        found = list(found.values())
    for child in found if isinstance(found, list) else ():
        yield from linked_keys(child)


@pytest.mark.parametrize("text", [NESTED, FUNCTIONS, None], ids=["nested", "functions", "silero_vad"])
def test_every_link_leads_to_a_panel_and_links_reach_every_node(tmp_path, text):
    panels = Panels.of(parsed(text), tmp_path) if text else Panels(real_model("silero_vad"))
    seen, waiting = {""}, [""]
    while waiting:
        new = set(linked_keys(panels(waiting.pop()))) - seen
        seen |= new
        waiting += new
    reached = {place.part for key in seen if (place := panels.keys.find(key))}
    used = [node for node in panels.source.model.nodes if any(out and out.uses for out in node.outputs)]
    assert set(used) <= reached


def test_quantization_annotations_and_training_bindings_are_shown(tmp_path):
    model = parsed("g (float[1] x) => (y) <float[1] w = {1}, float s = {0.5}> { y = Mul(x, w) }")
    note = model.graph.quantization_annotation.add(tensor_name="y")
    note.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="s")
    note.quant_parameter_tensor_names.add(key="ZERO_POINT_TENSOR", value="gone")
    training = model.training_info.add()
    training.initialization.CopyFrom(parsed("i () => (w0) { w0 = RandomNormal <shape = [1]> () }").graph)
    training.algorithm.CopyFrom(parsed("a () => (w1) { w1 = Sub(w, y) }").graph)
    training.initialization_binding.add(key="w", value="w0")
    training.update_binding.add(key="w", value="w1")
    panels = Panels.of(model, tmp_path)
    scale, zero = panels.items("v:y", "quantization-bindings")
    assert (ties(scale), zero["note"]) == ([("scale", "v:s")], 'No value is named "gone".')
    assert panels.items("v:s", "quantization-bindings") == [scale]
    bound = panels.items("v:w", "training-bindings")
    assert [ties(entry) for entry in bound] == [[("starts as", "v:w0")], [("updated to", "v:w1")]]
    assert panels.items("", "training-bindings") == bound
