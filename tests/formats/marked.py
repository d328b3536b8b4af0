"""One small model in each format besides ONNX, with a marker in its weights and a path in its text."""

import zipfile

import numpy as np
import pytest
from onnx import helper

from tests.build import model, node, port, save, tensor

NUMBER = 1234.5
"""Every weight has this value."""
MARKER = np.float32([NUMBER]).tobytes()
FOLDER = "/home/ada_marker/runs"
NAMED_AS_PATH = f"{FOLDER}/bias.npy"
SUFFIXES = (".ort", ".xml", ".tflite")


def filled(*shape):
    return np.full(shape, NUMBER, np.float32)


def marked_model(suffix, folder):
    """Write net.SUFFIX: a product with `w`, the sum with a bias whose name is a path, and a reshape."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"net{suffix}"
    {".ort": _ort, ".xml": _openvino, ".tflite": _tflite}[suffix](path)
    return path


def _ort(path):
    from viewer.runtimes.libraries import RUNTIMES

    if not RUNTIMES["onnxruntime"].is_installed():
        pytest.skip("onnxruntime is not installed")
    nodes = [
        node("MatMul", "x w", "p", "product"),
        helper.make_node("Add", ["p", NAMED_AS_PATH], ["s"], "sum"),
        node("Scaler", "s", "t", "scaler", domain="ai.onnx.ml", scale=[NUMBER] * 4, offset=[NUMBER] * 4),
        node("Reshape", "t sizes", "y", "reshape"),
    ]
    weights = [
        tensor("w", filled(300, 4)),
        tensor(NAMED_AS_PATH, filled(4)),
        tensor("sizes", [2, 2], np.int64),
    ]
    proto = model(
        nodes, [port("x", (1, 300))], [port("y", (2, 2))], weights, opsets={"": 17, "ai.onnx.ml": 1}
    )
    proto.doc_string = f"Trained in {FOLDER}"
    source = save(proto, path.parent, "source.onnx")
    RUNTIMES["onnxruntime"].session(str(source), optimise=False, optimized_model_filepath=str(path))
    source.unlink()


def _openvino(path):
    layers, edges = [], []

    def layer(kind, name, data, inputs, shape, version="opset1", precision="FP32"):
        number = len(layers)
        edges.extend(
            f'<edge from-layer="{start}" from-port="9" to-layer="{number}" to-port="{slot}"/>'
            for slot, start in enumerate(inputs)
        )
        ports = "".join(f'<port id="{slot}"/>' for slot in range(len(inputs)))
        dims = "".join(f"<dim>{size}</dim>" for size in shape)
        output = f'<output><port id="9" precision="{precision}">{dims}</port></output>' if shape else ""
        head = f'<layer id="{number}" name="{name}" type="{kind}" version="{version}">'
        layers.append(f"{head}<data {data}/><input>{ports}</input>{output}</layer>")
        return number

    def constant(name, kind, shape, offset, size):
        data = f'element_type="{kind}" shape="{",".join(map(str, shape))}" offset="{offset}" size="{size}"'
        return layer("Const", name, data, [], shape)

    x = layer("Parameter", "x", 'shape="1,300" element_type="f32"', [], (1, 300))
    flags = 'transpose_a="false" transpose_b="false"'
    product = layer("MatMul", "product", flags, [x, constant("w", "f32", (300, 4), 0, 4800)], (1, 4))
    total = layer("Add", "sum", "", [product, constant(NAMED_AS_PATH, "f32", (4,), 4800, 16)], (1, 4))
    scaled = layer("Scaler", "scaler", f'scale="{NUMBER},{NUMBER}"', [total], (1, 4), "extension")
    y = layer("Reshape", "y", "", [scaled, constant("sizes", "i64", (2,), 4832, 16)], (2, 2))
    layer("Result", "result", "", [y], ())
    path.write_text(
        f'<?xml version="1.0"?>\n<net name="net" version="11"><!-- {FOLDER} -->'
        f"<layers>{''.join(layers)}</layers>"
        f'<edges>{"".join(edges)}</edges><rt_info><input_model value="{FOLDER}/net.onnx"/></rt_info></net>'
    )
    # No constant uses the last four of the floats.
    path.with_suffix(".bin").write_bytes(filled(1208).tobytes() + np.int64([2, 2]).tobytes())


def _tflite(path):
    schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
    from flatbuffers import flexbuffers

    from tests.formats.tflite.build import File

    file = File()
    main = file.main
    operands = [main.input("x", (1, 300)), main.constant("w", filled(4, 300)), -1]
    product = main.operator("FULLY_CONNECTED", operands, main.tensor("product", (1, 4)))
    total = main.operator(
        "ADD", [product, main.constant(NAMED_AS_PATH, filled(4))], main.tensor("sum", (1, 4))
    )
    scales = schema.QuantizationParametersT(scale=[NUMBER] * 4, zeroPoint=[0] * 4, quantizedDimension=0)
    operands = [total, main.constant("q", np.int8([1, 2, 3, 4]), quantization=scales)]
    for name, options in ("scaler", {"scale": [NUMBER] * 4}), ("lookup", {"table": f"{FOLDER}/table.txt"}):
        encoded = list(flexbuffers.Dumps(options))
        operands = [main.operator(name.title(), operands, main.tensor(name, (1, 4)), customOptions=encoded)]
    operands.append(main.constant("sizes", np.int32([2, 2])))
    main.output(main.operator("RESHAPE", operands, main.tensor("y", (2, 2))))
    file.model.description = f"Trained in {FOLDER}"
    file.model.metadata = [schema.MetadataT("source", len(file.model.buffers))]
    for data in f"{FOLDER}/net.onnx".encode(), filled(8).tobytes():  # No tensor uses the second.
        file.model.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
    with zipfile.ZipFile(file.save(path), "a") as attached:
        attached.writestr("notes.txt", FOLDER.encode() + MARKER)
