import pytest

from tests.grouping.trees import built, groups

WEIGHTS = {"one": 1.0, "two": 2.0, "three": 3.0, "half": 0.5, "eps": 0.00001, "root": 1.4142135}
WEIGHTS |= {"cubic": 0.044715, "slope": 0.7978846, "w": (4,), "b": (4,), "table": (4, 4)}
MEAN_SQUARE = "p = Pow (d, two)  v = ReduceMean <axes = [-1]> (p)  e = Add (v, eps)  s = Sqrt (e)"
GATE = "g = Add (c, one)  m = Mul (x, g)  y = Mul (m, half)"
CHAINS = {
    "layer": f"""u = ReduceMean <axes = [-1]> (x)  d = Sub (x, u)  {MEAN_SQUARE}
        n = Div (d, s)  m = Mul (n, w)  y = Add (m, b)""",
    "rms": f"{MEAN_SQUARE.replace('(d,', '(x,')}  r = Reciprocal (s)  m = Mul (x, r)  y = Mul (w, m)",
    "erf": f"d = Div (x, root)  c = Erf (d)  {GATE}",
    "tanh": f"""p = Pow (x, three)  q = Mul (p, cubic)  a = Add (x, q)
        s = Mul (slope, a)  c = Tanh (s)  {GATE}""",
    "silu": "m = Sigmoid (x)  y = Mul (m, x)",
    "rotary": """lo, hi = Split <axis = -1> (x)  n = Neg (hi)  c = Concat <axis = -1> (n, lo)
        m = Mul (c, sin)  k = Mul (x, cos)  y = Add (k, m)""",
    "quantised": """q, s, z = DynamicQuantizeLinear (x)  k = Mul (s, half)  i = MatMulInteger (q, table, z)
        m = Cast <to = 1> (i)  y = Mul (m, k)""",
}
NAMES = ["LayerNorm", "RMSNorm", "GELU", "GELU", "SiLU", "Rotary embedding", "Quantised MatMul"]


def patterns(folder, text, outputs="y"):
    model, structure = built(folder, text, WEIGHTS, inputs="x, cos, sin", outputs=outputs)
    return [(g.pattern, g.node_count == len(model.nodes)) for g in groups(structure, model.main) if g.pattern]


@pytest.mark.parametrize(("chain", "name"), list(zip(CHAINS, NAMES, strict=True)))
def test_a_whole_chain_is_named(tmp_path, chain, name):
    assert patterns(tmp_path, CHAINS[chain]) == [(name, True)]


@pytest.mark.parametrize("chain", CHAINS)
def test_no_inner_value_leaks(tmp_path, chain):
    assert patterns(tmp_path, CHAINS[chain], outputs="y, m") == []


@pytest.mark.parametrize(
    ("chain", "right", "wrong"),
    [
        ("layer", "(d, two)", "(d, three)"),
        ("layer", "[-1]> (x)", "[0]> (x)"),
        ("layer", "Div (d, s)", "Div (s, d)"),
        ("rms", "(v, eps)", "(v, one)"),
        ("rms", "(x, r)", "(cos, r)"),
        ("erf", "(x, root)", "(x, two)"),
        ("erf", "(m, half)", "(m, two)"),
        ("tanh", "cubic", "half"),
        ("silu", "(m, x)", "(m, cos)"),
        ("rotary", "(n, lo)", "(lo, n)"),
        ("quantised", "(s, half)", "(cos, half)"),
    ],
)
def test_a_near_miss_gets_no_name(tmp_path, chain, right, wrong):
    assert patterns(tmp_path, CHAINS[chain].replace(right, wrong)) == []


def test_a_module_that_is_one_chain_has_no_child_group(tmp_path):
    model, structure = built(tmp_path, '["/act/S"] m = Sigmoid (x)  ["/act/M"] y = Mul (m, x)')
    assert [(g.kind, g.name, g.pattern) for g in groups(structure, model.main)] == [("module", "act", "SiLU")]
