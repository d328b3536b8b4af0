"""Make OpenVINO IR files with the openvino library, whose telemetry stays off."""

from importlib import import_module

import numpy as np
import onnx.parser

from viewer.runtimes.openvino import OPENVINO

ov = OPENVINO.import_library()
op = import_module("openvino.opset13")

FLOW = """
<ir_version: 8, opset_import: ["": 17]>
flow (float[1, 4] x, bool flag) => (float[1, 4] y)
<int64 n = {3}, bool go = {1}, float[4, 4] w = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}> {
    a = If (flag) <
        then_branch = yes () => (float[1, 4] p) { p = MatMul (x, w) },
        else_branch = no () => (float[1, 4] q) { q = Relu (x) }>
    y = Loop (n, go, a) <body = step (int64 i, bool c, float[1, 4] s) => (bool d, float[1, 4] r) {
        d = Identity (c)
        m = MatMul (s, w)
        r = Tanh (m)
    }>
}"""


def converted(source, path):
    """Convert an ONNX file as `ovc` does: read it, simplify it, and compress its weights to float16."""
    model = ov.Core().read_model(source)
    import_module("openvino._offline_transformations").apply_moc_transformations(model, False, True)
    ov.save_model(model, path)
    return path


def from_text(text, folder):
    onnx.save(onnx.parser.parse_model(text), folder / "model.onnx")
    return converted(folder / "model.onnx", folder / "model.xml")


def saved(outputs, inputs, folder, sinks=()):
    model = ov.Model([op.result(each) for each in outputs], list(sinks), inputs)
    ov.save_model(model, folder / "model.xml", compress_to_fp16=False)
    return folder / "model.xml"


def parameter(shape, name="x"):
    return op.parameter(ov.PartialShape(shape), np.float32, name=name)


def ones(*shape):
    return op.constant(np.ones(shape, np.float32))


def iterator(folder):
    """Make an RNN of five steps, whose weight is outside its body."""
    x, h = parameter([1, 5, 4]), parameter([1, 1, 4], "h")
    part, weight, state = parameter([1, 1, 4], "part"), parameter([4, 4], "w"), parameter([1, 1, 4], "state")
    after = op.tanh(op.add(op.matmul(part, weight, False, False), state), name="after").output(0)
    after.set_names({"after"})
    loop = op.tensor_iterator()
    loop.set_body(ov.Model([op.result(after)], [part, weight, state]))
    loop.set_sliced_input(part, x.output(0), 0, 1, 1, -1, 1)
    loop.set_invariant_input(weight, op.constant(np.ones((4, 4), np.float32), name="weight").output(0))
    loop.set_merged_input(state, h.output(0), after)
    every, last = loop.get_concatenated_slices(after, 0, 1, 1, -1, 1), loop.get_iter_value(after, -1)
    loop.validate_and_infer_types()
    every.set_names({"every"})
    last.set_names({"last"})
    return saved([every, last], [x, h], folder)
