"""Pairs of models whose differences are known."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests import build
from tests.build import node, port, tensor


def small_pair(folder):
    """`cut` is removed, `scale` is added, `leak` gets another alpha, one element of `w` grows by 0.5,
    and the input, on which all shapes hang, goes from 4 columns to 2."""
    weight = np.arange(200, dtype=np.float32).reshape(2, 100)
    other = weight.copy()
    other[1, 7] += 0.5
    old = [
        node("LeakyRelu", "x", "a", "leak", alpha=0.25),
        node("Slice", "a from to axis", "b", "cut"),
        node("MatMul", "b w", "y", "project"),
    ]
    new = [
        node("LeakyRelu", "x", "a", "leak", alpha=0.5),
        node("MatMul", "a w", "c", "project"),
        node("Sigmoid", "c", "y", "scale"),
    ]
    bounds = [tensor(name, [n], np.int64) for name, n in (("from", 0), ("to", 2), ("axis", 1))]
    return (
        build.save(
            build.model(old, [port("x", ("n", 4))], "y", [tensor("w", weight), *bounds]), folder, "a.onnx"
        ),
        build.save(build.model(new, [port("x", ("n", 2))], "y", [tensor("w", other)]), folder, "b.onnx"),
    )


def layers_pair(folder, count=80, changed=37):
    """Identical layers, of which one has another weight in the new model."""
    paths = []
    for name in ("old.onnx", "new.onnx"):
        nodes, weights, last = [], [], "x"
        for n in range(count):
            at, result = f"/layers.{n}/", "y" if n == count - 1 else f"h{n}"
            weights.append(tensor(f"w{n}", np.full((3, 3), n + 0.5 * (name == "new.onnx" and n == changed))))
            nodes += [
                node("MatMul", [last, f"w{n}"], f"m{n}", at + "MatMul"),
                node("Relu", f"m{n}", f"r{n}", at + "Relu"),
                node("Add", [f"r{n}", last], result, at + "Add"),
            ]
            last = result
        paths.append(build.save(build.model(nodes, "x", "y", weights), folder, name))
    return paths


def hollow_pair(folder, changed=37, count=80, side=1800):
    """Layers whose weights are zeros in sparse files, just over 2 GB in all, but for one element
    of layer `changed` in the new model, which is 3."""
    paths, size = [], side * side * 4
    for name in ("old", "new"):
        nodes, weights, last = [], [], "x"
        for n in range(count):
            at, result = f"/layers.{n}/", "y" if n == count - 1 else f"h{n}"
            weights.append(TensorProto(name=f"w{n}", data_type=TensorProto.FLOAT, dims=(side, side)))
            weights[-1].data_location = TensorProto.EXTERNAL
            weights[-1].external_data.add(key="location", value=f"{name}.data")
            weights[-1].external_data.add(key="offset", value=str(n * size))
            weights[-1].external_data.add(key="length", value=str(size))
            nodes += [
                node("MatMul", [last, f"w{n}"], f"m{n}", at + "MatMul"),
                node("Relu", f"m{n}", f"r{n}", at + "Relu"),
                node("Add", [f"r{n}", last], result, at + "Add"),
            ]
            last = result
        with (folder / f"{name}.data").open("wb") as data:
            data.truncate(count * size)
            if name == "new" and changed is not None:
                data.seek(changed * size + 4000)
                data.write(np.float32(3).tobytes())
        made = build.model(nodes, [port("x", (1, side))], [port("y", (1, side))], weights)
        paths.append(build.save(made, folder, f"{name}.onnx"))
    return paths


def save_weighted(path, nodes, **weights):
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"]
    tensors = [numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(
        helper.make_model(
            helper.make_graph(nodes, "g", *ports, tensors), ir_version=10, opset_imports=opsets
        ),
        path,
    )
    return path
