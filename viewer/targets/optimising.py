"""Finds the node at which ONNX Runtime's graph optimisations fail on a model that loads without them."""

from __future__ import annotations

from bisect import bisect_left
from pathlib import Path

from onnx import ModelProto

from viewer.formats.onnx import Source
from viewer.ir import Node
from viewer.lint.finding import Finding, found
from viewer.runtimes.loader import Load, Loader
from viewer.runtimes.materialise import write_model
from viewer.targets.refusals import plain


def optimiser_blame(source: Source, failure: Load, title: str, loader: Loader, scratch: Path) -> Finding:
    node = _first_to_fail(source, failure, loader, scratch / "part.onnx")
    what = f"this {node.op_type}" if node else "the model"
    cause = f": {plain(failure.message)}" if failure.message else "."
    message = f"{title} fails as it optimises {what}{cause}"
    return found("target-refusal", message, *filter(None, [node]), fix=loader.runtime.without_optimising)


def _first_to_fail(source: Source, failure: Load, loader: Loader, path: Path) -> Node | None:
    """Finds the shortest prefix of the graph that fails in the same way, and returns its last node.

    A single node would not fail, because a fusion needs the node's neighbours.
    """
    main, proto = source.model.main, ModelProto()
    proto.CopyFrom(source.proto)
    write_model(source, proto, path)  # Once, for the weights.
    written = dict(zip(main.nodes, list(proto.graph.node), strict=True))
    results: dict[int, Load] = {}

    def fails(last: int) -> bool:
        first, rest = main.sorted_nodes[: last + 1], main.sorted_nodes[last + 1 :]
        wanted = {*main.outputs, *(value for node in rest for value in (*node.inputs, *node.captures))}
        part = ModelProto()
        part.CopyFrom(proto)
        del part.graph.node[:], part.graph.output[:]
        part.graph.node.extend(written[node] for node in first)
        for value in (value for node in first for value in node.outputs if value and value in wanted):
            part.graph.output.add(name=value.name)
        path.write_bytes(part.SerializeToString())
        results[last] = loader.load(path)
        return (results[last].result, plain(results[last].message)) == (
            failure.result,
            plain(failure.message),
        )

    last = bisect_left(range(len(main.nodes)), True, key=fails)
    is_found = last < len(main.nodes) and not any(each.result == "timed_out" for each in results.values())
    return main.sorted_nodes[last] if is_found else None
