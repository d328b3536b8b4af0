"""Seeded random models with every kind of wiring. They need not be valid."""

import random

from onnx import TensorProto, helper

SCOPES = ["", "/a", "/a/x", "/a/y", "/b", *(f"/layers.{i}/{part}" for i in range(3) for part in "pq")]
OPS = {
    "Relu": 1,
    "Add": 2,
    "Sub": 2,
    "Concat": 5,
    "Shape": 1,
    "Gather": 2,
    "Split": 1,
    "Constant": 0,
    "Neg": 1,
}


def random_model(seed):
    maker = Maker(random.Random(seed))
    inner = maker.graph("f", [], inputs=2, size=6, depth=0, calls=False)
    function = helper.make_function(
        "local",
        "Block",
        [value.name for value in inner.input],
        [inner.output[0].name],
        inner.node,
        [helper.make_opsetid("", 18)],
    )
    weights = [helper.make_tensor(f"w{i}", TensorProto.FLOAT, [2], [1, 2]) for i in range(3)]
    size = maker.random.choice([0, 5, 30, 120, 300])
    graph = maker.graph("main", [weight.name for weight in weights], inputs=3, size=size, depth=2)
    maker.add_layers(graph, maker.random.choice([0, 2, 5]))
    graph.initializer.extend(weights)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_model(graph, opset_imports=opsets, functions=[function])


class Maker:
    def __init__(self, generator):
        self.random = generator
        self.count = 0

    def name(self):
        self.count += 1
        return f"t{self.count}"

    def pick(self, names):
        kind = self.random.random()
        if kind < 0.02:
            return f"t{self.count + self.random.randint(1, 6)}"  # Out of order, a cycle, or undefined.
        return self.random.choice(names[-4:] if kind < 0.75 else names[:5] if kind < 0.85 else names)

    def graph(self, name, outer, *, inputs, size, depth, calls=True):
        own = [self.name() for _ in range(inputs)]
        names, nodes, scope = outer + own, [], ""
        for _ in range(size):
            if self.random.random() < 0.2:
                scope = self.random.choice(SCOPES)
            nodes.append(self.node(names, depth, calls))
            nodes[-1].name = f"{scope}/{nodes[-1].op_type}" if self.random.random() < 0.9 else ""
            names = names + list(nodes[-1].output)
        results = [names[-1], self.pick(names)]
        return helper.make_graph(nodes, name, self.typed(own), self.typed(results))

    def add_layers(self, graph, count):
        """Identical blocks in a row. Each reads a shared value and a cache, and hands on a cache."""
        stream, shared = graph.output[0].name, graph.input[0].name
        for layer in range(count):
            past, present, gated, result = f"past.{layer}", f"present.{layer}", self.name(), self.name()
            sigmoid, silu = self.name(), self.name()
            steps = [
                ("attend/Concat", [past, stream], present),
                ("attend/Sub", [present, shared], gated),
                ("mlp/Sigmoid", [gated], sigmoid),
                ("mlp/Mul", [gated, sigmoid], silu),
                ("Add", [silu, stream], result),
            ]
            for path, inputs, output in steps:
                name = f"/stack/blocks.{layer}/{path}"
                graph.node.append(helper.make_node(path.rpartition("/")[2], inputs, [output], name))
            graph.input.extend(self.typed([past]))
            graph.output.extend(self.typed([present]))
            stream = result
        graph.output.extend(self.typed([stream]))

    def node(self, names, depth, calls):
        kind = self.random.random()
        if depth and kind < 0.05:
            size = self.random.randint(0, 8)
            if kind < 0.025:
                body = self.graph("body", names, inputs=3, size=size, depth=depth - 1)
                return helper.make_node(
                    "Loop", [self.pick(names), "", self.pick(names)], [self.name()], body=body
                )
            branches = {
                key: self.graph(key, names, inputs=0, size=size, depth=depth - 1)
                for key in ("then_branch", "else_branch")
            }
            return helper.make_node("If", [self.pick(names)], [self.name(), self.name()], **branches)
        if calls and kind < 0.08:
            return helper.make_node(
                "Block", [self.pick(names), self.pick(names)], [self.name()], domain="local"
            )
        op_type = self.random.choice(list(OPS))
        inputs = [self.pick(names) for _ in range(OPS[op_type])]
        outputs = [self.name() for _ in range(3 if op_type == "Split" else 1)]
        return helper.make_node(
            op_type, inputs, outputs, **({"value_int": 1} if op_type == "Constant" else {})
        )

    @staticmethod
    def typed(names):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch_size", 2]) for name in names]
