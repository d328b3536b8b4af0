"""A small residual network with twin layers, and its conversions."""

import numpy as np

from tests.build import model, node, port, save, tensor


def network(*, folded=True, swapped=(), dropped=(), changed="", strides=1):
    """`swapped` names two layers that trade weights, and `dropped` the nodes to leave out."""
    random = np.random.default_rng(0)
    sizes = {"stem": (16, 3, 3, 3), **dict.fromkeys("abcd", (16, 16, 3, 3)), "head": (12, 16, 1, 1)}
    layers = {name: [random.normal(size=size), random.normal(size=size[0])] for name, size in sizes.items()}
    norm = dict(zip(("gamma", "beta", "mean", "var"), random.uniform(0.5, 2, (4, 16)), strict=True))
    if swapped:
        layers[swapped[0]], layers[swapped[1]] = layers[swapped[1]], layers[swapped[0]]
    if changed:
        layers[changed][0][1, 2, 0, 0] += 0.5
    if folded:
        scale, (weight, bias) = norm["gamma"] / np.sqrt(norm["var"] + 1e-5), layers["stem"]
        layers["stem"] = [weight * scale[:, None, None, None], (bias - norm["mean"]) * scale + norm["beta"]]
    nodes, weights = (
        [],
        [tensor("fc_w", random.normal(size=(12, 12))), tensor("fc_b", random.normal(size=12))],
    )

    def add(op_type, name, first, *others, **attributes):
        if name in dropped:
            return first
        nodes.append(node(op_type, [first, *others], f"{name}_out", name, **attributes))
        return f"{name}_out"

    def conv(name, x, step=1):
        if name not in dropped:
            weights.extend(map(tensor, (f"{name}_w", f"{name}_b"), layers[name]))
        pads = [sizes[name][2] // 2] * 4
        return add("Conv", name, x, f"{name}_w", f"{name}_b", pads=pads, strides=[step, step])

    x = conv("stem", "x")
    if not folded:
        weights.extend(map(tensor, norm, norm.values()))
        x = add("BatchNormalization", "norm", x, *norm)
    x = add("Relu", "stem_relu", x)
    y = conv("b", add("Relu", "a_relu", conv("a", x)))
    x = add("Relu", "sum_relu", add("Add", "sum", y, x))
    x = conv("head", conv("d", add("Relu", "c_relu", conv("c", x))), strides)
    x = add("Flatten", "flatten", add("GlobalAveragePool", "pool", x))
    add("Gemm", "fc", x, "fc_w", "fc_b", transB=1)
    return model(nodes, [port("x", (1, 3, 8, 8))], [port("fc_out", (1, 12))], weights)


def convert(proto, folder, suffix):
    """Convert a model after erasing the names of its nodes and inner values."""
    names = {"x": "x", "fc_out": "fc_out"}
    for each in proto.graph.node:
        each.name = ""
        for listed in each.input, each.output:
            listed[:] = [names.setdefault(name, f"t{len(names)}") for name in listed]
    for each in proto.graph.initializer:
        each.name = names[each.name]
    return convert_file(save(proto, folder, "nameless.onnx"), folder / f"converted.{suffix}")


def convert_file(source, path):
    if path.suffix == ".tflite":
        from tests.formats.tflite.build import from_onnx

        return from_onnx(source, path)
    if path.suffix == ".xml":
        from tests.formats.openvino.conversions import converted

        return converted(source, path)
    from viewer.runtimes.onnxruntime import ONNX_RUNTIME

    ONNX_RUNTIME.session(str(source), optimise=True, optimized_model_filepath=str(path))
    return path
