"""Finds the nodes whose results are known before a run, which a runtime computes while it loads a model."""

from __future__ import annotations

from collections.abc import Iterable

from viewer.ir import CallStack, Value
from viewer.ir.constants import constant_data
from viewer.ir.instances import Instance, NodeInstance, passed_value
from viewer.targets.instances import ResolvedInstance

_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")


class Folding:
    def __init__(self, instances: Iterable[ResolvedInstance]) -> None:
        self.folded: set[NodeInstance] = set()
        self._constants: set[Instance[Value]] = set()
        for each in instances:
            if self._is_constant(each):
                self._constants.update(Instance(value, each.calls) for value in each.node.outputs if value)
                if each.node.op_type != "DequantizeLinear":  # It stays, as part of a QDQ group.
                    self.folded.add(NodeInstance(each.node, each.calls))

    def is_constant(self, value: Value, calls: CallStack) -> bool:
        """Tells whether a value is fixed. A dequantised weight is, and the default of an input is not."""
        passed, calls = passed_value(value, calls)
        if passed is None or Instance(passed, calls) in self._constants:
            return True
        return constant_data(passed, calls, defaults="never") is not None

    def _is_constant(self, instance: ResolvedInstance) -> bool:
        node = instance.node
        if node.function or node.subgraphs or node.op_type.startswith(_RANDOM):
            return False
        if node.domain and node.op_type != "DequantizeLinear":
            return False
        if node.op_type == "Shape" and (shape := instance.shape(0)) is not None:
            dims = shape[instance.integer("start", 0) : instance.integer("end", len(shape))]
            return all(isinstance(dim, int) for dim in dims)
        return all(
            self.is_constant(value, instance.calls)
            and (value.producer is None or value.producer.op_type != "DequantizeLinear")
            for value in instance.inputs
            if value
        )
