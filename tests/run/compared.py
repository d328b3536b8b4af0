"""`viewer run` on models in text form, without the processes around it."""

import json

import onnx.parser

from tests.build import save
from viewer.workers.comparing import ComparisonSession
from viewer.workers.jobs.running import run_command
from viewer.workers.session import Session


def parsed(text):
    return onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 18, "ai.onnx.ml" : 3, "com.microsoft" : 1]> g ' + text
    )


def run(folder, new, old=None, form="json", dims=(), files=(), npz="", tolerance=None):
    """The exit status and the report. A model is a proto or text."""

    def session(model, name):
        return Session(save(parsed(model) if isinstance(model, str) else model, folder, name), False)

    both = (
        ComparisonSession(session(old, "old.onnx"), session(new, "new.onnx"))
        if old
        else session(new, "new.onnx")
    )
    given = tuple((str(path), path.name, "") for path in files)
    answer = run_command(both, str(folder), (dims, ()), 0, given, form, tolerance, str(npz), ())
    return min(int(answer[:1]), 1), json.loads(answer[1:]) if form == "json" else answer[1:].decode()
