"""Which graphs start grouped, and what the boxes of real models say."""

import pytest

from tests.build import model, node
from tests.diagram.drawing import Drawing, box, rows
from tests.grouping.trees import built, groups, names, structure_of
from tests.models import real_model


@pytest.mark.parametrize("name", ["whisper_encoder", "resnet18", "resnet50", "rfb", "unet"])
def test_a_small_model_with_repeats_starts_grouped(name):
    assert not Drawing(real_model(name)).scene().flat


def test_a_small_model_without_repeats_starts_flat(tmp_path):
    operators = "Abs Neg Exp Log Sin Cos Tan Relu Elu Selu Ceil Floor Round Sign Erf Tanh Sinh Cosh".split()  # noqa: SIM905
    operators += ["Asin", "Acos", "Atan", "Sqrt", "Softplus", "Softsign"]
    nodes = [node(op, f"h{i}", f"h{i + 1}", f"/part.{i // 6}/{op}") for i, op in enumerate(operators)]
    assert Drawing(model(nodes, ["h0"], ["h24"]), tmp_path).scene().flat


@pytest.mark.parametrize(
    ("name", "key", "title"),
    [
        ("yolov8n", "m:model.1", "model.1 · Conv 3x3 /2 + SiLU"),
        ("yolov8n", "m:model.4", "model.4 · CSP block"),
        ("yolov8n", "m:model.9", "model.9 · spatial pyramid pooling"),
        ("resnet18", "m:layer2", "layer2 · 2 residual blocks"),
        ("whisper_encoder", "m:layers.0-3", "layers.0-3 ×4 · transformer layer"),
        ("whisper_decoder", "m:model.decoder.Range, Tile, …", "attention mask and positions"),
        ("whisper_with_past", "m:model.decoder.layers.0.encoder_attn", "encoder_attn · cross-attention"),
        ("t5_encoder", "m:block.0.layer.0", "layer.0 · self-attention"),
        ("t5_encoder", "m:block.0.layer.1", "layer.1 · feed-forward"),
    ],
)
def test_a_box_says_what_it_is(name, key, title):
    scene = Drawing(real_model(name)).scene(key)
    assert scene.boxes[scene.revealed].title == title


def test_t5_has_six_layers_of_which_the_first_computes_the_position_bias():
    t5, structure = structure_of(real_model("t5_merged"))
    for branch in t5.graphs[1:]:
        (run,) = [group for group in groups(structure, branch) if group.kind == "run"]
        assert names(run.children) == [f"block.{i}" for i in range(6)]
        roles = [structure.captions.role(part) for part in run.children[3].subgroups()]
        assert roles == ["self-attention", "cross-attention", "feed-forward"]
        assert [structure.captions.name(g) for g in groups(structure, branch)].count("position bias") == 1


def test_the_key_of_a_repeat_group_that_has_grown_still_selects_it():
    scene = Drawing(real_model("t5_encoder")).scene("m:block.1-5")
    assert scene.boxes[scene.revealed].key == "m:block.0-5"


@pytest.mark.parametrize(("first", "found"), [("Relu", ["l.0-2"]), ("Tanh", ["l.0", "l.1-2"])])
def test_a_first_layer_joins_the_others_only_if_it_adds_nothing_but_a_shared_value(tmp_path, first, found):
    lines = [f'["/l.0/n"] b{i + 1} = Exp (b{i})' for i in range(4)]
    for i, operator in enumerate([first, "Relu", "Relu"]):
        lines += [f'["/l.{i}/n"] a{i} = Add (h{i}, b4)', f'["/l.{i}/n"] h{i + 1} = {operator} (a{i})']
    tiny, structure = built(tmp_path, lines, inputs="h0, b0", outputs="h3")
    assert names(structure.children(tiny.main)) == found


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("whisper_decoder", [(4, "transformer decoder layer")]),
        ("rfb", [(2, "DWConv 3x3 + Conv 1x1, …")] * 2),
    ],
)
def test_boxes_that_repeat_in_turn_form_a_repeat_group(name, kinds):
    bare, structure = structure_of(real_model(name), without_names=True)
    runs = [group for group in groups(structure, bare.main) if group.kind == "run"]
    assert [(len(run.subgroups()), structure.captions.kind(run)) for run in runs] == kinds


def test_resnet18_without_names_has_eight_residual_blocks():
    bare, structure = structure_of(real_model("resnet18"), without_names=True)
    roles = [structure.captions.role(group) for group in groups(structure, bare.main) if group.kind != "run"]
    assert roles.count("residual block") == 8


def test_a_signature_shows_the_main_path_and_not_the_first_input_or_the_last_output(tmp_path):
    lines = """["/m/a"] s = Abs (side)  ["/m/b"] a = MatMul (x, w)  ["/m/c"] y = Add (a, s)
        ["/m/d"] extra = Neg (s)  ["/e"] out = Relu (y)"""
    inputs, outputs = "float[1] side, float[7, 2] x", "out, extra"
    built(tmp_path, lines, {"w": (2, 3)}, inputs=inputs, outputs=outputs)
    scene = Drawing(tmp_path / "m.onnx").scene(grouping="grouped", all="closed")
    assert rows(box(scene, "m:m")) == [" [7, 2] → [7, 3]"]
