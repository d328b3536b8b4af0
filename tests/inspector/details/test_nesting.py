import pytest
from onnx import helper

from tests.inspector.details.panels import FUNCTIONS, NESTED, Panels, model_of, parsed, ties


@pytest.fixture
def nested(tmp_path):
    return Panels.of(parsed(NESTED), tmp_path)


@pytest.fixture
def functions(tmp_path):
    return Panels.of(parsed(FUNCTIONS), tmp_path)


def test_an_if_lists_its_branches_and_what_they_read(nested):
    branches = {entry["root"]: entry["detail"] for entry in nested.items("n:choose", "subgraphs")}
    assert branches == {
        "g:choose@then_branch": "when sr == 16000",
        "g:choose@else_branch": "when sr != 16000",
    }
    read = {entry["link"]["name"] for entry in nested.items("n:choose", "captures")}
    assert read == {"start", "n", "rows", "bias"}
    assert ties(nested.items("n:choose", "outputs")[0])[:2] == [("then", "v:plain"), ("else", "v:last")]


def test_a_loop_maps_its_values_to_its_body(nested):
    assert {role: ties(row) for role, row in nested.rows("n:loop", "body-inputs").items()} == {
        "iteration": [("counts up to", "v:n")],
        "condition": [("then is", "v:again")],
        "carried": [("starts as", "v:start"), ("then is", "v:summed")],
    }
    assert {role: ties(row) for role, row in nested.rows("n:loop", "body-outputs").items()} == {
        "condition": [("next", "v:go")],
        "carried": [("next", "v:acc"), ("ends as", "v:last")],
        "stacked": [("stacked into", "v:history")],
    }


def test_a_scan_body_maps_its_values_to_its_node(nested):
    assert {role: ties(row) for role, row in nested.rows("g:scan@body", "inputs").items()} == {
        "carried": [("starts as", "v:acc"), ("then is", "v:next")],
        "scanned": [("slice of", "v:rows")],
    }


@pytest.mark.parametrize(
    ("key", "text", "note", "tag"),
    [
        ("f:my.Leaky>n:relu", "@slope", "set by each call", None),
        ("n:given>n:relu", "0.5", "@slope, from the call", None),
        ("n:unset>n:relu", "0.25", "@slope, from the function", "default"),
        ("n:outer>n:inner>n:relu", "0.75", "@slope, from the call", None),
        ("n:given>n:elu", "1.0", "@gamma, which the call does not set", "default"),
    ],
)
def test_a_reference_is_resolved_from_the_call(functions, key, text, note, tag):
    alpha = functions.rows(key, "attributes")["alpha"]
    assert (alpha["text"], alpha["note"], alpha.get("tag")) == (text, note, tag)


def test_a_body_has_the_shapes_and_arguments_of_its_call(functions):
    for call, shape, argument in (("given", "float32[2]", "v:x"), ("unset", "float32[3, 4]", "v:z")):
        entry = functions.rows(f"n:{call}>n:relu", "inputs")["X"]
        assert (entry["detail"], ties(entry)) == (shape, [("given", argument)])


def test_functions_are_listed_with_their_calls(functions):
    assert [entry["root"] for entry in functions.items("", "functions")] == ["f:my.Leaky", "f:my.Wrap"]
    callers = [entry["link"]["key"] for entry in functions.items("f:my.Leaky", "callers")]
    assert callers == ["n:given", "n:unset", "f:my.Wrap>n:inner"]
    assert functions.items("n:given", "function")[0]["root"] == "n:given"
    assert functions.rows("n:unset", "attributes")["slope"]["tag"] == "default"


def test_a_call_finds_its_overload_even_if_that_calls_itself(tmp_path):
    def call(overload, source, target):
        return helper.make_node("F", [source], [target], "call", domain="my", overload=overload)

    model = model_of([call("two", "x", "y")], opsets={"my": 1})
    for overload, name in (("one", "a"), ("two", "b")):
        body = [call(overload, name, "r")]
        model.functions.append(helper.make_function("my", "F", [name], ["r"], body, [], overload=overload))
    assert list(Panels.of(model, tmp_path).rows("n:call>n:call>n:call", "inputs")) == ["b"]
