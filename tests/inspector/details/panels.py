"""Small models, and their panels as the page gets them."""

import json

import onnx
from onnx import helper, parser

from viewer.formats.onnx import read
from viewer.grouping import Structure
from viewer.inspector.details import details
from viewer.ir import Keys
from viewer.shapes import refine_shapes


def parsed(text, opset=17):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]>\n{text}')


def model_of(nodes, initializers=(), opsets=None, inputs=("x",)):
    declared = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in inputs]
    graph = helper.make_graph(nodes, "g", declared, [helper.make_empty_tensor_value_info("y")], initializers)
    imports = [helper.make_opsetid(*pair) for pair in ({"": 17} if opsets is None else opsets).items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


NESTED = """
g (int64 sr, int64 n, float[5, 2] rows, float[2] start, float[2] bias) => (float[2] y) {
  rate = Constant <value = int64 {16000}> ()
  same = Equal (sr, rate)
  [choose] y = If (same) <
    then_branch = a () => (float[2] plain) { plain = Identity (start) },
    else_branch = b () => (float[2] last) {
      [loop] last, history = Loop (n, "", start) <
        body = c (int64 i, bool go, float[2] acc) => (bool again, float[2] summed, float[5, 2] partial) {
          again = Identity (go)
          [scan] summed, partial = Scan (acc, rows) <num_scan_inputs = 1,
            body = d (float[2] state, float[2] row) => (float[2] next, float[2] seen) {
              [add] next = Sum (state, row, bias)
              seen = Identity (next)
            }>
        }>
    }>
}
"""

FUNCTIONS = """
g (float[2] x, float[3, 4] z) => (y, w, v) {
  [given] y = my.Leaky <slope = 0.5> (x)
  [unset] w = my.Leaky (z)
  [outer] v = my.Wrap <s = 0.75> (x)
}
<domain: "my", opset_import: ["": 17]>
Leaky <slope: float = 0.25, gamma> (a) => (b) {
  [relu] t = LeakyRelu <alpha: float = @slope> (a)
  [elu] b = Elu <alpha: float = @gamma> (t)
}
<domain: "my", opset_import: ["": 17, "my": 1]>
Wrap <s> (p) => (q) { [inner] q = my.Leaky <slope: float = @s> (p) }
"""


class Panels:
    def __init__(self, path):
        self.source = read(path)
        self.shapes = refine_shapes(self.source)
        self.keys = Keys(self.source.model)
        self.structure = Structure(self.source.model, self.keys)

    @classmethod
    def of(cls, model, folder):
        (folder / "m.onnx").write_bytes(model.SerializeToString())
        return cls(folder / "m.onnx")

    def __call__(self, key):
        found = details(self.source, self.shapes, self.keys, self.structure, key)
        return json.loads(json.dumps(found, allow_nan=False))

    def items(self, key, section):
        return next((found["items"] for found in self(key)["sections"] if found["id"] == section), [])

    def rows(self, key, section):
        return {item.get("label", ""): item for item in self.items(key, section)}

    def whole(self, fact):
        text, rest = fact["text"], fact.get("rest")
        while rest:
            piece = self(rest)
            text, rest = text + piece["text"], piece["rest"]
        return text


def ties(entry):
    return [(tie.get("word", ""), tie.get("link", {}).get("key")) for tie in entry.get("ties", [])]
