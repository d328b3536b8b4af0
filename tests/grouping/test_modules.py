import pytest
from onnx import helper

from tests.grouping.trees import built, groups, names, outline


def layers(count, odd=None):
    lines = ["h0 = Identity (x)"]
    for i in range(count):
        activation = odd if odd and i == 2 else "LeakyRelu <alpha = 0.1>"
        lines += [
            f'["/net/layers.{i}/fc/MatMul"] a{i} = MatMul (h{i}, w{i})',
            f'["/net/layers.{i}/Act"] h{i + 1} = {activation} (a{i})',
        ]
    return [*lines, f'["/Neg"] y = Neg (h{count})'][1:], {f"w{i}": (4, 4) for i in range(count)}


def test_identical_layers_are_one_repeat_group(tmp_path):
    model, structure = built(tmp_path, *layers(3), inputs="h0")
    layer = [{"fc": ["MatMul"]}, "LeakyRelu"]
    run = {"layers.0-2": [{f"layers.{i}": layer} for i in range(3)]}
    assert outline(model, structure) == [{"net": [run]}, "Neg"]
    run, _ = structure.find("m:net.layers.0-2")
    assert (run.kind, run.node_count, run.parameters) == ("run", 6, 48)
    fc, _ = structure.find("m:net.layers.1.fc")
    assert fc.class_name == "Linear"
    assert [twin.path for twin in fc.twins] == [f"net.layers.{i}.fc" for i in range(3)]


@pytest.mark.parametrize(
    ("odd", "weight"), [("Relu", (4, 4)), ("LeakyRelu <alpha = 0.2>", (4, 4)), (None, (4, 5))]
)
def test_a_layer_that_differs_stands_apart(tmp_path, odd, weight):
    lines, weights = layers(5, odd)
    _, structure = built(tmp_path, lines, {**weights, "w2": weight}, inputs="h0")
    assert names(structure.find("m:net")[0].children) == ["layers.0-1", "layers.2", "layers.3-4"]


def test_a_shared_weight_counts_once(tmp_path):
    lines = ["t = Transpose (w)", '["/m/a/M"] a = MatMul (x, t)', '["/m/b/M"] b = MatMul (a, t)']
    _, structure = built(tmp_path, [*lines, '["/Neg"] y = Neg (b)'], {"w": (3, 3)})
    assert [structure.find(key)[0].parameters for key in ("m:m", "m:m.a", "m:m.b")] == [9, 9, 9]


def test_generated_weights_count(tmp_path):
    lines = [
        "s = Constant <value_ints = [3, 5]> ()",
        "w = ConstantOfShape (s)",
        '["/fc/M"] y = MatMul (x, w)',
    ]
    _, structure = built(tmp_path, lines)
    assert structure.find("m:fc")[0].parameters == 15


def test_metadata_gives_names_and_classes(tmp_path):
    def annotate(proto):
        spaces = [
            "/body: my.Body/body.act: torch.nn.ReLU/relu: aten.relu",
            "/body: my.Body/neg: aten.neg",
            "/abs: a",
        ]
        for node, space in zip(proto.graph.node, spaces, strict=True):
            helper.set_metadata_props(node, {"namespace": ": my.Net" + space})

    model, structure = built(tmp_path, "a = Relu (x)  b = Neg (a)  y = Abs (b)", change=annotate)
    assert outline(model, structure) == [{"body": [{"act": ["Relu"]}, "Neg"]}, "Abs"]
    assert [(g.path, g.class_name) for g in groups(structure, model.main)] == [
        ("body", "Body"),
        ("body.act", "ReLU"),
    ]


def test_unnamed_nodes_join_what_they_serve_and_wrappers_merge(tmp_path):
    lines = '["/a/Relu"] p = Relu (x)  q = Abs (p)  ["/b/inner/Neg"] y = Neg (q)'
    assert outline(*built(tmp_path, lines)) == [{"a": ["Relu"]}, {"b.inner": ["Abs", "Neg"]}]


def test_what_serves_all_layers_leaves_the_first(tmp_path):
    lines = ['["/l.0/Not"] shared = Exp (mask)']
    for i in range(3):
        lines += [f'["/l.{i}/Add"] a{i} = Add (h{i}, shared)', f'["/l.{i}/Relu"] h{i + 1} = Relu (a{i})']
    tree = outline(*built(tmp_path, lines, inputs="h0, mask", outputs="h3"))
    assert tree == ["Exp", {"l.0-2": [{f"l.{i}": ["Add", "Relu"]} for i in range(3)]}]


def test_a_module_called_twice_makes_no_cycle(tmp_path):
    lines = '["/act/Relu"] a = Relu (x)  ["/mid/Neg"] b = Neg (a)  ["/act/Relu_1"] y = Relu (b)'
    assert outline(*built(tmp_path, lines)) == [{"act": ["Relu"]}, {"mid": ["Neg"]}, {"act_1": ["Relu"]}]


def test_layers_with_a_node_between_are_no_repeat_group(tmp_path):
    lines = """["/l.0/A"] a = Abs (x)  ["/l.0/B"] b = Relu (a)  ["/Neg"] c = Neg (b)
        ["/l.1/A"] d = Abs (c)  ["/l.1/B"] y = Relu (d)"""
    model, structure = built(tmp_path, lines)
    assert names(structure.children(model.main)) == ["l.0", "l.1"]


@pytest.mark.parametrize(("label", "run"), [('["/experts.{}/N"]', "experts.0-63"), ("", "block.0-63")])
def test_experts_side_by_side_are_one_repeat_group(tmp_path, label, run):
    lines = ['["/In"] h = Abs (x)']
    for i in range(64):
        lines += [f"{label.format(i)} a{i} = MatMul (h, w{i})", f"{label.format(i)} b{i} = Relu (a{i})"]
    lines.append(f'["/Sum"] y = Sum ({", ".join(f"b{i}" for i in range(64))})')
    model, structure = built(tmp_path, lines, {f"w{i}": (2, 2) for i in range(64)})
    assert [next(iter(i)) if isinstance(i, dict) else i for i in outline(model, structure)] == [
        "Abs",
        run,
        "Sum",
    ]


def test_unnamed_residual_blocks_are_found(tmp_path):
    lines = ["h0 = Abs (x)"]
    for i in range(3):
        lines += [f"a{i} = MatMul (h{i}, w)", f"b{i} = Add (a{i}, h{i})", f"h{i + 1} = Relu (b{i})"]
    tree = outline(*built(tmp_path, [*lines, "y = Neg (h3)"], {"w": (2, 2)}))
    assert tree == [
        "Abs",
        {"block.0-2": [{f"block.{i}": ["MatMul", "Add", "Relu"]} for i in range(3)]},
        "Neg",
    ]


def test_groups_in_branches_have_keys_of_their_own(tmp_path):
    branch = 'b () => (o) {{ ["/m/A"] t = Abs (x)  ["/Out"] o = {} (t) }}'
    lines = f"y = If (c) <then_branch = {branch.format('Neg')}, else_branch = {branch.format('Exp')}>"
    model, structure = built(tmp_path, lines, inputs="x, c")
    found = [structure.children(graph)[0] for graph in model.graphs[1:]]
    assert [structure.find(structure.key(group)) for group in found] == [(group, ()) for group in found]
    assert structure.find("m:m") is None
