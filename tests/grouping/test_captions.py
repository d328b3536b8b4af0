"""What a group is called. Each role comes with look-alikes that must not get its name."""

import pytest

from tests.grouping.trees import built

WEIGHTS = {
    **dict.fromkeys(("wq", "wk", "wv", "wo"), (8, 8)),
    "up": (8, 32),
    "gate": (8, 32),
    "down": (32, 8),
    "classes": (32, 5),
    "table": (16, 2),
    "slopes": (2, 1, 1),
    "k3": (8, 8, 3, 3),
    "k1": (8, 8, 1, 1),
    "wide": (32, 8, 1, 1),
    "narrow": (8, 32, 1, 1),
    "dw": (32, 1, 3, 3),
    "full": (32, 32, 3, 3),
    "low": -1e9,
    "one": 1,
    "zero": 0,
    "n": 4,
}


def caption(folder, inside, after="y = Identity (o)", before=""):
    """Put the statements of `inside`, which are separated by semicolons, in the module `m.0`."""
    lines = [
        f'["/{scope}n"] {statement}'
        for scope, text in (("", before), ("m.0/", inside), ("", after))
        for statement in text.split(";")
        if statement.strip()
    ]
    _, structure = built(folder, lines, WEIGHTS, inputs="x, z, u")
    return structure.captions, structure.find("m:m.0")[0]


def role(folder, *parts, **named):
    captions, group = caption(folder, *parts, **named)
    return captions.role(group)


def attention(q="x", k="x", v="x", scores="s", out="o"):
    return f"""q = MatMul ({q}, wq); k = MatMul ({k}, wk); v = MatMul ({v}, wv); kt = Transpose (k);
        s = MatMul (q, kt); p = Softmax ({scores}); c = MatMul (p, v); {out} = MatMul (c, wo);"""


def feed_forward(x="x", out="o"):
    return f"f = MatMul ({x}, up); g = Relu (f); {out} = MatMul (g, down);"


CONVS = "a = Conv (x, k3); b = Relu (a); c = Conv (b, k3);"
INVERTED = "a = Conv (x, wide); b = Relu (a); c = Conv <group = 32> (b, dw); d = Conv (c, narrow);"
EXCITATION = "a = GlobalAveragePool (x); b = Conv (a, narrow); c = Relu (b); d = Conv (c, wide);"
SPLIT = "a = Conv (x, k1); l, r = Split (a); b = Conv (r, k3);"
POOLS = "a = Conv (x, k1); b = MaxPool (a); c = MaxPool {} (b); d = Concat (a, b, c); o = Conv (d, k1)"
CASES = [
    (attention(), "self-attention"),
    (attention(k="z", v="z"), "cross-attention"),
    ("e = Add (x, z);" + attention(q="e", k="e"), "self-attention"),  # DETR adds positions to two of them.
    ("e = AveragePool (x);" + attention(k="e", v="e"), "attention"),  # The keys are a summary of the queries.
    (attention(k="z", v="u"), "attention"),
    ("q = MatMul (x, wq); s = MatMul (q, z); p = Softmax (s); o = MatMul (p, u)", "cross-attention"),
    ("s = MatMul (x, z); p = Softmax (s); o = MatMul (p, u)", "attention"),
    (attention().replace("Softmax", "Relu"), ""),
    ("s = MatMul (x, wq); p = Softmax (s); o = MatMul (p, z)", ""),  # A router, not a comparison of tokens.
    ("s = MatMul (x, z); p = Softmax (s); o = MatMul (p, wv)", ""),
    (attention(out="a") + "b = Add (a, x);" + feed_forward("b", "d") + "o = Add (d, b)", "transformer layer"),
    (attention(out="a") + feed_forward("a"), ""),
    (feed_forward(), "feed-forward"),
    (
        "a = MatMul (x, gate); b = Sigmoid (a); c = MatMul (x, up); d = Mul (b, c); o = MatMul (d, down)",
        "feed-forward",
    ),
    (feed_forward().replace("down", "classes"), ""),  # A classifier.
    (feed_forward().replace("Relu", "Identity"), ""),
    ("a = MatMul (x, down); b = Relu (a); o = MatMul (b, up)", ""),  # An autoencoder.
    (CONVS + "d = Add (c, x); o = Relu (d)", "residual block"),
    (CONVS + "d = Conv (x, k1); o = Add (c, d)", "residual block"),
    (CONVS + "o = Add (c, z)", ""),
    (CONVS + "o = Mul (c, x)", ""),
    (CONVS + "o = Concat (c, x)", ""),
    (CONVS + "d = Conv (x, k3); o = Add (c, d)", ""),  # Two branches.
    (CONVS + "d = Add (c, x); o = Conv (d, k3)", ""),
    ("a = Conv (x, k3); b = Conv (x, k1); c = Add (a, b); d = Relu (c); o = Add (d, x)", ""),  # RepVGG.
    ("a = MatMul (x, down); b = MatMul (a, up); o = Add (b, x)", ""),  # LoRA.
    (INVERTED + "o = Add (d, x)", "inverted residual"),
    (INVERTED + "o = Identity (d)", "inverted bottleneck"),
    (INVERTED.replace("<group = 32> (b, dw)", "(b, full)") + "o = Add (d, x)", "residual block"),
    (EXCITATION + "e = Sigmoid (d); o = Mul (x, e)", "squeeze-and-excitation"),
    (EXCITATION + "e = Sigmoid (d); o = Mul (z, e)", ""),
    (EXCITATION + "o = Mul (x, d)", ""),
    (SPLIT + "c = Concat (l, r, b); o = Conv (c, k1)", "CSP block"),
    (SPLIT + "e = Conv (l, k3); c = Concat (l, r, b, e); o = Conv (c, k1)", ""),
    (POOLS.format(""), "spatial pyramid pooling"),
    (POOLS.format("<strides = [2, 2]>"), ""),
]


@pytest.mark.parametrize(("inside", "expected"), CASES)
def test_a_role_is_named_only_when_it_is_certain(tmp_path, inside, expected):
    assert role(tmp_path, inside) == expected


def test_keys_that_are_computed_from_the_queries_outside_the_group_are_not_another_sequence(tmp_path):
    assert role(tmp_path, attention(k="e", v="e"), before="e = Conv (x, k3)") == "attention"


ADDED = attention(scores="t", out="y").replace("p = Softmax", "t = Add (s, o); p = Softmax")
POSITIONS = "r = Range (zero, u, one); a = Unsqueeze (r, zero); b = Sub (r, a);"


@pytest.mark.parametrize(
    ("inside", "after", "expected"),
    [
        ("a = Sub (one, z); o = Mul (a, low)", ADDED, "attention mask"),
        (
            "a = Equal (z, zero); o = Not (a)",
            ADDED.replace("Add (s, o)", "Where (o, s, low)"),
            "attention mask",
        ),
        ("a = Sub (z, one); o = Mul (a, slopes)", ADDED, ""),  # ALiBi.
        ("a = Sub (one, z); o = Mul (a, low)", "t = Add (x, o); y = Softmax (t)", ""),  # Masked classes.
        (POSITIONS + "o = Gather (table, b)", ADDED, "position bias"),
        ("b = Abs (z); o = Gather (table, b)", ADDED, ""),  # A bias that depends on the tokens.
        (POSITIONS + "o = Gather (table, b)", "y = Add (x, o)", ""),
        (POSITIONS + "o = Abs (b)", "y = Gather (table, o)", "relative positions"),
    ],
)
def test_a_term_of_the_attention_scores(tmp_path, inside, after, expected):
    before, inside = (
        ("", inside) if "Range" not in inside else ("h = Shape (u)", inside.replace(" u,", " h,"))
    )
    assert role(tmp_path, inside, after, before) == expected


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ("a = Conv <strides = [2, 2]> (x, k3); b = Sigmoid (a); o = Mul (a, b)", "Conv 3x3 /2 + SiLU"),
        ("a = Conv <group = 32, strides = [2, 1]> (x, dw); o = Relu (a)", "DWConv 3x3 /2x1 + Relu"),
        (CONVS + "o = Relu (c)", "2 × (Conv 3x3 + Relu)"),
        ("a = Conv (x, k3); b = Conv (x, k1); o = Concat (a, b)", "2 Conv, Concat"),  # Not a chain.
    ],
)
def test_a_small_group_says_what_it_holds(tmp_path, inside, expected):
    captions, group = caption(tmp_path, inside)
    assert captions.kind(group) == expected


def test_layers_are_counted_through_a_repeated_pair(tmp_path):
    lines, x = [], "x"
    for n, activation in enumerate(["Relu", "Tanh"] * 2):
        steps = [f"a{n} = Conv ({x}, k3)", f"b{n} = Relu (a{n})", f"c{n} = Conv (b{n}, k3)"]
        steps += [f"d{n} = Add (c{n}, {x})", f"o{n} = {activation} (d{n})"]
        lines += [f'["/m.0/blocks.{n}/n{at}"] {step}' for at, step in enumerate(steps)]
        x = f"o{n}"
    lines += [f'["/m.0/n"] p = Conv ({x}, k1)', '["/n"] y = Conv (p, k1)']
    _, structure = built(tmp_path, lines, WEIGHTS)
    group = structure.find("m:m.0")[0]
    assert [(child.kind, len(child.subgroups())) for child in group.subgroups()] == [("run", 2)]
    assert structure.captions.kind(group) == "4 residual blocks"
