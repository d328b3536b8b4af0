"""A small decoder with a KV cache, for tests."""

import numpy as np

from tests import build
from tests.build import node, port, tensor

SHAPE = (1, 2, "past", 4)


def decoder(layers=8, past="past_key_values.{}.{}", present="present.{}.{}"):
    """Every layer reads its keys and values, and three masks that `/masks` makes from `mask`."""
    nodes = [node(op, "mask", f"m{n}", f"/masks/{op}") for n, op in enumerate(("Sin", "Cos", "Neg"))]
    inputs, outputs, hidden = [port("x", (1, 2, 1, 4)), port("mask", (1,))], [], "x"
    for layer in range(layers):
        at = f"/layers.{layer}"
        old_k, old_v, k, v = (
            form.format(layer, part) for form in (past, present) for part in ("key", "value")
        )
        steps = [
            ("attn", "MatMul", [hidden, "w"], f"{at}/q", {}),
            ("attn", "Concat", [old_k, f"{at}/q"], k, {"axis": 2}),
            ("attn", "Concat", [old_v, f"{at}/q"], v, {"axis": 2}),
            ("attn", "Transpose", [k], f"{at}/t", {"perm": [0, 1, 3, 2]}),
            ("attn", "MatMul", [f"{at}/q", f"{at}/t"], f"{at}/s0", {}),
            *(("attn", "Add", [f"{at}/s{n}", f"m{n}"], f"{at}/s{n + 1}", {}) for n in range(3)),
            ("attn", "Softmax", [f"{at}/s3"], f"{at}/p", {}),
            ("attn", "MatMul", [f"{at}/p", v], f"{at}/o", {}),
            ("mlp", "Relu", [f"{at}/o"], f"{at}/r", {}),
            ("mlp", "Tanh", [f"{at}/r"], hidden := f"{at}/h", {}),
        ]
        nodes += [
            node(op, reads, [made], f"{at}/{module}/{op}_{n}", **attributes)
            for n, (module, op, reads, made, attributes) in enumerate(steps)
        ]
        inputs += [port(old_k, SHAPE), port(old_v, SHAPE)]
        outputs += [k, v]
    nodes.append(node("Sign", [hidden], "y", "/Sign"))
    return build.model(nodes, inputs, ["y", *outputs], [tensor("w", np.ones((4, 4)))])
