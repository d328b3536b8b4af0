import json
from contextlib import nullcontext

import pytest

from tests import build
from viewer.edit.changes.simplify import Simplify
from viewer.edit.verify import process, verifier
from viewer.errors import ViewerError
from viewer.queries import editing
from viewer.queries.session import Session


@pytest.fixture(scope="module")
def shared_process():
    yield (started := process.CheckProcess())
    started.close()


@pytest.fixture
def edit(tmp_path, monkeypatch, shared_process):
    """Runs the job and returns its report. The tests share one child process, which is slow to start."""
    monkeypatch.setattr(process, "CheckProcess", lambda: shared_process)
    monkeypatch.setattr(editing, "closing", nullcontext)
    monkeypatch.setattr(verifier, "closing", nullcontext)

    def edited(proto, *edits, verify=True):
        path = build.save(proto, tmp_path) if hasattr(proto, "graph") else proto
        return json.loads(
            editing.edit(described=json.dumps(edits), output=str(edited.out), verify=verify).answer(
                Session(path, False)
            )
        )

    edited.out = tmp_path / "out.onnx"
    return edited


@pytest.fixture
def replacing(monkeypatch):
    """Makes an edit that puts another model in the draft, as a faulty edit of that kind would."""

    def described(proto, kind=Simplify, **fields):
        monkeypatch.setattr(kind, "apply", lambda _, draft, report: draft.proto.CopyFrom(proto))
        return {"edit": kind.__struct_config__.tag, **fields}

    return described


@pytest.fixture
def refusal(edit, tmp_path):
    """The message of a failed verification, which must leave no file."""

    def message(proto, *edits):
        with pytest.raises(ViewerError) as raised:
            edit(proto, *edits)
        assert raised.value.code == "not_verified"
        assert [each.name for each in tmp_path.iterdir()] == ["model.onnx"]
        return raised.value.message

    return message
