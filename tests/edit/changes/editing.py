"""Apply edits to a model, and run the result."""

import json
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.build import BOOL, graph, node, port, save
from viewer.errors import ViewerError
from viewer.queries.editing import edit
from viewer.queries.session import Session

X = np.array([[-1, 0, 1], [2, -3, 4]], np.float32)
CONDITION = port("c", (), BOOL)


class Edited(NamedTuple):
    proto: onnx.ModelProto
    done: list
    warnings: list


def edited(folder, proto, *edits):
    """`proto` may be a path."""
    path = save(proto, folder) if isinstance(proto, onnx.ModelProto) else proto
    report = json.loads(
        edit(described=json.dumps(edits), output=str(folder / "out.onnx"), verify=False).answer(
            Session(path, False)
        )
    )
    return Edited(onnx.load(folder / "out.onnx"), report["done"], report["warnings"])


def refusal(folder, proto, *edits):
    (folder / "out.onnx").unlink(missing_ok=True)
    with pytest.raises(ViewerError) as raised:
        edited(folder, proto, *edits)
    assert not (folder / "out.onnx").exists()
    return raised.value.message


def run(proto, **feeds):
    """The outputs by name."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    results = session.run(None, {name: np.asarray(value) for name, value in feeds.items()})
    return dict(zip((each.name for each in session.get_outputs()), results, strict=True))


def branching(then_nodes, else_nodes, output="y", made="t", **fields):
    """An If on `c`, whose branches both end in `made`."""
    then_branch, else_branch = (graph(each, "", [port(made)], **fields) for each in (then_nodes, else_nodes))
    return node("If", "c", output, "choice", then_branch=then_branch, else_branch=else_branch)


def dims(info):
    return [dim.dim_param or dim.dim_value or None for dim in info.type.tensor_type.shape.dim]
