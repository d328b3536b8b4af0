"""Values by node name, however the file was saved."""

import pytest

from tests.build import model, node, save
from tests.profile.profiled import answer, parsed
from viewer.errors import ViewerError
from viewer.queries.cost import table_csv
from viewer.queries.session import Session

EXPECTED = {"a": 1234.5, "é b": 0.25, "=c,d": -3}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    nodes = [node("Relu", "x", "p", "a"), node("Neg", "p", "q", "é b"), node("Abs", "q", "r", "=c,d")]
    nodes += [node("Sin", "r", "s", "twin"), node("Cos", "s", "t", "twin"), node("Tan", "t", "y")]
    return save(model(nodes), tmp_path_factory.mktemp("values"))


def read(path, text, **choices):
    found = answer(path, text.encode() if isinstance(text, str) else text, **choices)
    return {each["name"] or each["key"]: each["value"] for each in found["nodes"]}, found


@pytest.mark.parametrize(
    "text",
    [
        'name,ms\na,1234.5\né b,.25\n"=c,d",-3',
        '\ufeffa,"1,234.50"\r\né b,0.25\r\n"\'=c,d",(3)\r\n',
        "sep=;\nReport of May;\n;\nKnoten;Zeit\na;1.234,5\n;\né b;0,25\n=c,d;-3\n;\n".encode("cp1252"),
        "Node\tTime\ra\t1\u202f234,5\ré b\t2,5E-01\r=c,d\t\u22123\r".encode("utf-16"),
        "a\t1'234.5\né b\t0.25\n=c,d\t3-\n".encode("utf-16-be"),
        ',name,op,share\n0,a,Relu,1234.5%\n1,é b,Neg,0.25 %\n2,"=c,d",Abs,-3%\n',
        '```csv\nname,ms\na,\uff11234.5\ne\u0301 b,.25\n"=c,d",-3\n```\n',
        '// times\n{"a": 1234.5, "é b": 0.25, "=c,d": -3}',
        "time|node\n1.2345 s|a\n0.25 ms|é b\n-3ms|=c,d\n",
        '{"a": 1234.5, "é b": "0.25", "=c,d": -3}',
        '[{"op": "Relu", "node": "a", "t": 1234.5}, {"node": "é b", "t": 0.25}, {"node": "=c,d", "t": -3}]',
        '[["a", 1234.5], ["é b", 0.25], ["=c,d", -3]]',
        '{"results": {"a": {"value": 1234.5}, "é b": {"value": 0.25}, "=c,d": {"value": -3}}}',
        '{"name": {"0": "a", "1": "é b", "2": "=c,d"}, "t": {"0": 1234.5, "1": 0.25, "2": -3}}',
        '{"n": "a", "t": 1234.5}\n{"n": "é b", "t": 0.25}\n{"n": "=c,d", "t": -3}\n',
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(path, text):
    values, found = read(path, text)
    assert values == pytest.approx(EXPECTED)
    assert (found["unmatched"], found["notes"]) == ([], [])


@pytest.mark.parametrize(("text", "mark"), [("a;1.234", "."), ("a\t1,234", ","), ('a,"1,234"', ",")])
def test_an_ambiguous_number_is_asked_about(path, text, mark):
    with pytest.raises(ViewerError, match=r"row 1 of f\.csv") as error:
        read(path, text)
    assert error.value.code == "ambiguous_number"
    assert read(path, text, decimal=mark)[0] == {"a": 1.234}
    assert read(path, text, decimal="." if mark == "," else ",")[0] == {"a": 1234}


@pytest.mark.parametrize(
    ("text", "value"), [("a,1.234", 1.234), ("a;1.234;0,5", 1234), ("a;1,234\nz;0,5", 1.234)]
)
def test_the_rest_of_the_file_can_settle_it(path, text, value):
    assert read(path, text)[0] == {"a": value}


@pytest.mark.parametrize("header", ["", "Where,What\n"])
@pytest.mark.parametrize(("cell", "value"), [("7", 7), ("npu", "npu")])
def test_names_that_match_no_single_node_are_listed(path, header, cell, value):
    values, found = read(path, header + "".join(f"{name},{cell}\n" for name in ("gone", "a", "twin", "y")))
    assert values == {"a": value, "n:@Tan": value}
    assert (found["unmatched"], found["ambiguous"]) == (["gone"], ["twin"])


def test_columns_gaps_and_repeats(path):
    text = "name,device,ms\na,npu,1\na,cpu,2\né b,cpu,#N/A\ny,,oops\n"
    values, found = read(path, text)
    assert (values, found["columns"]) == ({"a": 3, "é b": None, "n:@Tan": None}, ["device", "ms"])
    assert '"oops" in row 5' in found["notes"][0]
    assert "added up" in found["notes"][1]
    assert read(path, text, column="device")[0] == {"a": "npu, cpu", "é b": "cpu", "n:@Tan": None}


def test_our_own_table_of_nodes(path):
    _, found = read(path, table_csv(table="nodes").answer(Session(path, False)), column="activation_bytes")
    assert [each["value"] for each in found["nodes"]] == [2 * 3 * 4] * 6


def test_the_inside_column_tells_calls_apart(tmp_path):
    function = '<domain: "my", opset_import: ["": 18]> F (p) => (q) { [sin] q = Sin(p) }'
    path = save(parsed("[one] a = my.F(x) [two] y = my.F(a)", function), tmp_path)
    _, found = read(path, "Node,Inside,MACs\none,,1\nsin,n:two,3\nsin,n:one,2\n")
    assert [(each["key"], each["value"]) for each in found["nodes"]][1:] == [
        ("n:two>n:sin", 3),
        ("n:one>n:sin", 2),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
        ("name,ms\nother,1", "for this model"),
        ("name,ms\na,1,5", "Line 2 .* more fields"),
        ("a,5%\ny,0.1", "mixes units"),
        ('{"a": 1,', "not valid JSON"),
        ('{"irVersion": "10", "graph": {}}', "is a model"),
    ],
)
def test_what_cannot_be_used_says_why(path, text, words):
    with pytest.raises(ViewerError, match=words):
        read(path, text)
