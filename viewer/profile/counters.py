"""Profiles an ONNX model with OpenVINO's performance counters, and matches them to its nodes."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Model, Node
from viewer.ir.instances import NodeInstance
from viewer.profile.events import OPENVINO_CPU, KernelTimes, Timings
from viewer.profile.matching import Hints
from viewer.profile.measure import rounds
from viewer.profile.memory import MemoryWatch
from viewer.run.feeds import Feeds
from viewer.runtimes.materialise import model_file
from viewer.runtimes.openvino import OPENVINO
from viewer.runtimes.wording import NO_MEMORY, without_paths

_SUFFIX = re.compile(r"(/(WithoutBiases|sink_port_\d+|fq_\w+)|\.\d+)$")
_WEIGHTED = re.compile("Convolution|Deconvolution|FullyConnected|MatMul")
_PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_LONGEST_REASON = 600


def measure_counters(
    source: Source,
    feeds: Feeds,
    progress: Callable[[float, str], None],
    *,
    runs: int,
    warm_up: int,
    threads: int,
    watch: MemoryWatch,
) -> tuple[Timings, Hints]:
    library = OPENVINO.import_library()
    progress(0.05, "Loading the model in OpenVINO")
    config = {"PERF_COUNT": True, "INFERENCE_NUM_THREADS": threads}
    durations: list[float] = []
    with model_file(source) as path:
        watch.start()
        try:
            frontend = library.frontend.FrontEndManager().load_by_framework("onnx")
            compiled = library.Core().compile_model(frontend.convert(frontend.load(str(path))), "CPU", config)
            request = compiled.create_infer_request()
            watch.mark_loaded()
            names = (name for port in compiled.inputs for name in port.get_names())
            inputs = {name: feeds.values[name] for name in names if name in feeds.values}
            early: dict[tuple[str, str], float] = {}
            for done in rounds(runs, warm_up, progress):
                started = time.perf_counter()
                request.infer(inputs, share_inputs=True, share_outputs=True)
                durations.append((time.perf_counter() - started) * 1e6)
                if done + 1 == warm_up:
                    early = _totals(request, warm_up)
        except ViewerError:
            raise
        except Exception as error:
            if isinstance(error, MemoryError) or NO_MEMORY.search(str(error)):
                raise MemoryError from None
            reason = " ".join(without_paths(str(error), path).split())[-_LONGEST_REASON:].strip(" .")
            advice = "`viewer check --target openvino` says more."
            raise ViewerError("run_failed", f"OpenVINO cannot run the model: {reason}. {advice}") from None
        watch.stop()
    counted = len(durations) - warm_up
    kernels = [
        KernelTimes(*layer, None, OPENVINO_CPU, max(total - early.get(layer, 0), 0), counted)
        for layer, total in _totals(request, len(durations)).items()
    ]
    fused = {
        layer.get_friendly_name(): layer.get_rt_info()["originalLayersNames"].astype(str).split(",")
        for layer in compiled.get_runtime_model().get_ordered_ops()
    }
    hints = Hints(matched=match_counters(source.model, kernels, fused))
    return Timings(kernels, counted, warm_up, durations[warm_up:]), hints


def _totals(request: Any, runs: int) -> dict[tuple[str, str], float]:
    """Returns each layer's microseconds in all runs so far. A counter holds their mean."""
    return {
        (each.node_name, each.node_type): each.real_time.total_seconds() * 1e6 * runs
        for each in request.profiling_info
        if each.status.name == "EXECUTED"
    }


def match_counters(
    model: Model, kernels: Iterable[KernelTimes], fused: Mapping[str, list[str]]
) -> dict[KernelTimes, NodeInstance]:
    """Matches layers by name. `fused` names the layers that each one replaced.

    OpenVINO names a layer after its node, or after its output if the node has no name or gives a result.
    """
    named: dict[str, set[Node]] = defaultdict(set)
    for node in model.main.nodes:
        for part in filter(None, (node, *node.outputs)):
            named[part.name].add(node)

    def find(name: str) -> Node | None:
        while name not in named and _SUFFIX.search(name):
            name = _SUFFIX.sub("", name)
        return next(iter(named[name])) if name and len(named.get(name, ())) == 1 else None

    matched = {}
    for kernel in kernels:
        names = () if kernel.op_type == "Reorder" else (kernel.name, *fused.get(kernel.name, ()))
        if nodes := list(filter(None, map(find, names))):
            products = filter(None, map(_product, nodes)) if _WEIGHTED.search(kernel.op_type) else iter(())
            matched[kernel] = NodeInstance(next(products, nodes[0]), ())
    return matched


def _product(node: Node) -> Node | None:
    """Finds the convolution or matrix product of a layer, which may be named after its bias or scale."""
    for _ in range(3):
        if node.op_type in _PRODUCTS:
            return node
        before = [v.producer for v in node.inputs if v and v.producer and not v.producer.is_constant]
        if node.op_type not in ("Add", "Mul", "BatchNormalization") or len(before) != 1:
            break
        node = before[0]
    return None
