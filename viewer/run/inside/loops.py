"""Finds the iterations of a Loop or a Scan that matter, and the inputs of its body in one of them.

The runtime runs the iterations in between, so the number of sessions does not grow with the loop's length.
"""

from __future__ import annotations

from bisect import bisect_left
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper

from viewer.heartbeat import send_heartbeat
from viewer.ir import Node, Value
from viewer.ir.instances import NodeInstance
from viewer.run.inside.scope import Scope
from viewer.run.stepper import RunFailure
from viewer.runtimes.exchange import outputs_of
from viewer.tensors.elements import Array
from viewer.tensors.keys import held_by

MOST_ITERATIONS = 1_000_000
_MOST_NORMS = 500_000
"""The limit on iterations times watched values, beyond which only the body's outputs are watched."""
_MOST_FAULTS = 3
_OWN = "viewer.inside."
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)


class Iterations:
    def __init__(self, scope: Scope, node: Node) -> None:
        self._scope, self._node, self._body = scope, node, node.subgraphs[0]
        self._is_scan, self._setting = node.op_type == "Scan", NodeInstance(node, scope.calls).setting
        scanned = self._setting("num_scan_inputs", 0)
        # The position of the first carried value among the node's inputs, and among the body's outputs.
        self._first_in, self._first_out = (0, 0) if self._is_scan else (2, 1)
        self._carried = max(len(node.inputs) - self._first_in - scanned, 0)
        self._limit: int | None = None
        if self._is_scan:
            self._limit = min(map(len, self._sequences()), default=0)
        elif (trips := node.input(0)) and (given := scope.array(trips)) is not None and given.size == 1:
            self._limit = int(given.item())

    def survey(self) -> tuple[int | None, list[int]]:
        """Returns the number of iterations, if it is known, and those in which a NaN or infinity starts."""
        if self._limit is not None and self._limit <= 0:
            return 0, []
        ends = [
            end
            for end, result in zip(self._body.outputs[self._first_out :], self._node.outputs, strict=False)
            if result and self._scope.types[result].tensor_type.elem_type in _FLOATS
        ]
        inner = [value for value in self._body.values if value.producer and self._is_float(value)]
        watched = list(dict.fromkeys([*ends, *inner]))
        faults: list[int] = []
        with suppress(RunFailure):
            norms = self._norms(watched, most := _MOST_NORMS // (len(watched) + 1))
            faults = self._faults(watched, norms)
            if len(norms) < most:
                return len(norms), faults
        norms = self._norms(ends, MOST_ITERATIONS)
        count = len(norms) if len(norms) < MOST_ITERATIONS else self._limit if self._is_scan else None
        return count, list(dict.fromkeys([*self._faults(ends, norms), *faults]))

    def failing(self) -> int | None:
        """Returns the iteration that fails, by bisection, or None if it is not among the first ones."""
        most = MOST_ITERATIONS if self._limit is None else min(self._limit, MOST_ITERATIONS)
        try:
            with self._scope.session(self._shortened(), self._node) as session:

                def fails(count: int) -> bool:
                    send_heartbeat()
                    try:
                        outputs_of(session, self._feed(count))
                    except Exception:
                        return True
                    return False

                if most < 1 or not fails(most):
                    return None
                high = 1
                while high < most and not fails(high):
                    high = min(2 * high, most)
                return bisect_left(range(high), True, lo=high // 2 + 1, key=fails) - 1 if high > 1 else 0
        except RunFailure:
            return 0  # The runtime refuses the body.

    def inputs_at(self, iteration: int) -> list[Any]:
        """Returns the inputs of the body in an iteration."""
        if iteration and self._carried:
            with self._scope.session(self._shortened(), self._node) as session:
                state = outputs_of(session, self._feed(iteration))[: self._carried]
        else:
            initial = self._node.inputs[self._first_in :][: self._carried]
            state = [value and self._scope.array(value) for value in initial]
        if self._is_scan:
            return [*state, *(np.array(each[iteration]).astype(each.dtype) for each in self._sequences())]
        shapes = [(1,) if each.declared and each.declared.shape else () for each in self._body.inputs]
        return [np.full(shapes[0], iteration, np.int64), np.full(shapes[1], True), *state]

    def _is_float(self, value: Value) -> bool:
        known = self._scope.shapes.of(value, self._scope.calls)
        return bool(
            known and known.kind == "tensor" and "float" in (known.dtype or "") and not held_by(value)
        )

    def _scanned(self) -> list[tuple[Array, int, int]]:
        """Returns each scanned input of a Scan with its axis and its step, which is 1 or -1."""
        values = list(filter(None, self._node.inputs[self._carried :]))
        axes = self._setting("scan_input_axes") or [0] * len(values)
        directions = self._setting("scan_input_directions") or [0] * len(values)
        found = []
        for value, axis, is_reverse in zip(values, axes, directions, strict=False):
            array = self._scope.array(value)
            if not isinstance(array, np.ndarray) or not -array.ndim <= axis < array.ndim:
                raise RunFailure(self._node, f"{value.name} has no axis {axis}.")
            found.append((array, axis, -1 if is_reverse else 1))
        return found

    def _sequences(self) -> list[Array]:
        return [np.moveaxis(array, axis, 0)[::step] for array, axis, step in self._scanned()]

    def _limiting(self, count: int) -> dict[int, Array]:
        """Returns the inputs, by position, with which the node stops after at most `count` iterations."""
        count = count if self._limit is None else min(count, self._limit)
        if not self._is_scan:
            return {0: np.array(count, np.int64)}
        return {
            self._carried + at: array.take(np.sort(np.arange(array.shape[axis])[::step][:count]), axis)
            for at, (array, axis, step) in enumerate(self._scanned())
        }

    def _feed(self, count: int) -> dict[str, Any]:
        limiting = {f"{_OWN}in{at}": array for at, array in self._limiting(count).items()}
        return self._scope.feed([self._node]) | limiting

    def _shortened(self) -> ModelProto:
        """Builds a model of the node alone, whose number of iterations is set by `_feed`."""
        piece = self._scope.piece([self._node])
        graph, proto = piece.graph, piece.graph.node[-1]
        for at, array in self._limiting(1).items():
            proto.input[at] = name = f"{_OWN}in{at}"
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(helper.make_tensor_value_info(name, dtype, None))
        del graph.output[:]
        for at, name in enumerate(proto.output):
            proto.output[at] = name or f"{_OWN}out{at}"
            graph.output.add(name=proto.output[at])
        return piece

    def _norms(self, watched: list[Value], most: int) -> Array:
        """Returns the L1 norm of each value in each iteration. It is finite only if the value is."""
        piece, make = self._shortened(), helper.make_node
        proto, name = piece.graph.node[-1], f"{_OWN}norms"
        body = next(each.g for each in proto.attribute if each.name == "body")
        columns = [f"{name}{at}" for at in range(len(watched) + 1)]
        for value, column in zip(watched, columns, strict=False):
            body.node.append(make("Cast", [value.name], [f"{column}.wide"], to=TensorProto.DOUBLE))
            body.node.append(make("Flatten", [f"{column}.wide"], [f"{column}.flat"], axis=0))
            body.node.append(make("ReduceL1", [f"{column}.flat"], [column]))
        zero = helper.make_tensor("", TensorProto.DOUBLE, [1, 1], [0])  # It counts the iterations.
        body.node.extend(
            [make("Constant", [], columns[-1:], value=zero), make("Concat", columns, [name], axis=1)]
        )
        body.output.append(helper.make_tensor_value_info(name, TensorProto.DOUBLE, [1, len(columns)]))
        for each in proto.attribute:
            if each.name in ("scan_output_axes", "scan_output_directions"):
                each.ints.append(0)
        proto.output.append(f"{name}.all")
        del piece.graph.output[:]
        piece.graph.output.add(name=f"{name}.all")
        with self._scope.session(piece, self._node) as session:
            return np.asarray(outputs_of(session, self._feed(most))[0]).reshape(-1, len(columns))

    def _faults(self, watched: list[Value], norms: Array) -> list[int]:
        """Returns the iterations in which NaNs start, and then those in which infinities start."""
        ends, found = self._body.outputs[self._first_out :], []
        carried = [at for at, value in enumerate(watched) if value in ends[: self._carried]]
        stacked = [at for at, value in enumerate(watched) if value in ends[self._carried :]]
        for flags in (np.isnan(norms), np.isinf(norms)):
            if not flags.any():
                continue
            starts = [int(flags[:, at].argmax()) for at in stacked if flags[:, at].any()]
            starts += [_start(flags[:, at], len(flags)) for at in carried if flags[-1, at]]
            # A fault can pass from one carried value to another before it reaches a result.
            starts += [_start(np.asarray(flags[:, carried].any(axis=1)), start) for start in starts]
            found += [*sorted(set(starts))[:_MOST_FAULTS], int(flags.any(axis=1).argmax())]
        return list(dict.fromkeys(found))


def _start(flags: Array, end: int) -> int:
    """Returns where the run of true flags that ends before `end` starts."""
    clean = np.flatnonzero(~flags[:end])
    return int(clean[-1]) + 1 if clean.size else 0
