"""Node names that JSON must escape, which ONNX Runtime up to 1.28 does not."""

import json

import pytest

from tests.build import model, node, save
from tests.profile.profiled import answer
from viewer.errors import ViewerError
from viewer.queries.profiling import profile_here
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session

EVENT = (
    '{"cat" : "Node","pid" :1,"tid" :1,"dur" :%d,"ts" :%d,"ph" : "X","name" :"%s_kernel_time",'
    '"args" : {"node_index" : "%d","op_name" : "Neg"}}'
)
NAMES = [
    ['say "hi"', "plain"],
    ["a\\b", "c\\new"],
    ["a\\b", "a\\\\b"],
    ["two\nlines\t", 'end\\"'],
    ["c:\\x", "é\r"],
]


def chain(names, folder):
    return save(model([node("Neg", "x", "t", names[0]), node("Neg", "t", "y", names[1])]), folder)


def written(names):
    return (
        "[\n" + ",\n".join(EVENT % (at + 5, at * 10, name, at) for at, name in enumerate(names)) + "\n]\n"
    ).encode()


@pytest.mark.parametrize("is_escaped", [False, True])
@pytest.mark.parametrize("names", NAMES)
def test_a_given_profile(tmp_path, names, is_escaped):
    content = written([json.dumps(name)[1:-1] for name in names] if is_escaped else names)
    found = answer(chain(names, tmp_path), content)
    assert {each["name"]: each["own_us"] for each in found["nodes"]} == {names[0]: 5, names[1]: 6}


def test_a_profile_that_is_cut_short_is_still_refused(tmp_path):
    with pytest.raises(ViewerError, match="is incomplete"):
        answer(chain(NAMES[0], tmp_path), written(NAMES[0])[:-60])


@pytest.mark.parametrize("names", NAMES)
def test_a_profile_taken_here(tmp_path, names):
    session = Session(chain(names, tmp_path), False)
    found = json.loads(
        profile_here(
            folder=str(tmp_path),
            request=RunRequest(),
            runs=1,
            warm_up=0,
            optimise=False,
            threads=1,
        ).answer(session)
    )
    assert sorted(each["name"] for each in found["nodes"]) == sorted(names)
