"""`viewer run` on models in text form, without the processes around it."""

import json

import onnx.parser

from tests.build import save
from viewer.queries.comparison import ComparisonSession
from viewer.queries.run_request import RunRequest
from viewer.queries.running import run_command
from viewer.queries.session import Session
from viewer.queries.variant import Variant


def parsed(text):
    return onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 18, "ai.onnx.ml" : 3, "com.microsoft" : 1]> g ' + text
    )


def run(folder, new, old=None, form="json", dims=(), files=(), npz="", tolerance=None, **fields):
    """The exit status and the report. A model is a proto or text."""

    def session(model, name):
        return Session(save(parsed(model) if isinstance(model, str) else model, folder, name), False)

    both = (
        ComparisonSession(session(old, "old.onnx"), session(new, "new.onnx"))
        if old
        else session(new, "new.onnx")
    )
    given = tuple((str(path), path.name, "") for path in files)
    request = run_command(
        folder=str(folder),
        request=RunRequest(Variant(dims), files=given, **fields),
        form=form,
        tolerance=tolerance,
        npz=str(npz),
    )
    output = json.loads(request.answer(both))
    return int(not output["is_clean"]), json.loads(output["report"]) if form == "json" else output["report"]
