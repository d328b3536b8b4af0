"""Executes an ONNX model in the runtime that the user chose, in steps and whole."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, TensorProto, TypeProto, helper, numpy_helper

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Node, Value
from viewer.run.feeds import Feeds
from viewer.run.seeds import Seeds, set_seeds
from viewer.run.stepper import RunFailure, Stepper, reads, results
from viewer.runtimes.choices import IN_OPENVINO, PLAIN, REFERENCE, Choice, choose
from viewer.runtimes.exchange import BEYOND_NUMPY, outputs_of
from viewer.runtimes.materialise import model_file
from viewer.runtimes.onnxruntime import CPU_PROVIDER, ONNX_RUNTIME
from viewer.runtimes.openvino import OPENVINO
from viewer.runtimes.wording import run_error_text
from viewer.scratch import scratch_folder

_MOST_AXES = 16


def stepper_for(runtime: str) -> Callable[..., RuntimeStepper]:
    """Returns a constructor with the parameters of `Stepper`, for the runtime of this name."""
    choice = choose(runtime)
    kind = {IN_OPENVINO: OpenVinoStepper, REFERENCE: ReferenceStepper}.get(choice, RuntimeStepper)
    return partial(kind, choice)


class RuntimeStepper(Stepper):
    """An `Execution` in ONNX Runtime, with the chosen provider and optimisations."""

    def __init__(
        self, choice: Choice, source: Source, feeds: Feeds, seeds: Seeds, *args: Any, **options: Any
    ) -> None:
        names = (value.name for value in source.model.main.inputs if value.name in feeds.values)
        self.choice, self._given = choice, {name: feeds.values[name] for name in names}
        super().__init__(source, feeds, seeds, *args, **options)
        self.unexposed: set[Value] = set()
        """The values that later nodes use, but that the runtime cannot return."""
        self.placement = ""
        """After a whole run on another provider than the CPU, a sentence on how much that provider ran."""

    @property
    def runtime(self) -> str:
        detail = self.choice.title.partition(", ")[2]
        return f"{ONNX_RUNTIME.title} {ONNX_RUNTIME.version()}" + (f" ({detail})" if detail else "")

    @property
    def is_whole_alike(self) -> bool:
        """Tells whether a whole run does the same arithmetic as the steps did.

        Even without optimisations, ONNX Runtime keeps 16-bit floats in float32 between nodes.
        """
        return self.choice is REFERENCE or (self.choice is PLAIN and not self.has_halves)

    @property
    def has_halves(self) -> bool:
        """Tells whether the steps gave a 16-bit float."""
        halves = (TensorProto.FLOAT16, TensorProto.BFLOAT16)
        return any(each.tensor_type.elem_type in halves for each in self.types.values())

    @property
    def has_random_nodes(self) -> bool:
        return bool(self.seeds)

    def whole(self) -> dict[Value, Any]:
        outputs = self._source.model.main.outputs
        try:
            with self._whole_file() as path:
                return dict(zip(outputs, self._run_whole(path, dict(self._given)), strict=True))
        except (MemoryError, ViewerError, RunFailure):
            raise
        except Exception as error:
            raise RunFailure(None, error_text(error)) from None

    def _whole_file(self) -> AbstractContextManager[Path]:
        if not self.seeds:
            return model_file(self._source)
        seeded = ModelProto()
        seeded.CopyFrom(self._source.proto)
        set_seeds(seeded, self.seeds)
        return model_file(self._source, seeded)

    def _run_whole(self, path: Path, feed: dict[str, Any]) -> list[Any]:
        if self.choice.provider == CPU_PROVIDER:
            return self._outputs(self._session(str(path)), feed, self.nodes)
        with scratch_folder() as folder:  # Only a profile tells which provider ran each kernel.
            session = self._session(str(path), enable_profiling=True, profile_file_prefix=str(folder / "run"))
            made = self._outputs(session, feed, self.nodes)
            profile = Path(session.end_profiling()).read_text(errors="replace")
        self.placement = placement_text(self.choice.provider, json.loads(profile, strict=False))
        return made

    def _session(self, model: str | bytes, **options: Any) -> Any:
        # A memory arena would keep its memory after the results are freed.
        return ONNX_RUNTIME.session(
            model,
            optimise=self.choice.optimise,
            provider=self.choice.provider,
            enable_cpu_mem_arena=False,
            enable_mem_pattern=False,
            **options,
        )


def placement_text(provider: str, events: list[dict[str, Any]]) -> str:
    """Says how many kernels of a profile the provider ran. A provider that ran none is refused."""
    kernels = {
        each["name"]: each["args"]["provider"] for each in events if "provider" in each.get("args", ())
    }
    own = Counter(kernels.values())[provider]
    if kernels and not own:
        raise ViewerError(
            "run_failed",
            f"{provider} took no node of this model, so all of it ran on the CPU. Choose another runtime.",
        )
    rest = " The others ran on the CPU." if own < len(kernels) else ""
    return f"{provider} ran {own:,} of {len(kernels):,} kernels.{rest}"


class _OtherStepper(RuntimeStepper):
    """Runs the steps in another library than ONNX Runtime, by way of `_run_whole`.

    A value that the library cannot return is computed again by each step that uses it.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._recipes: dict[Value, tuple[Sequence[Node], dict[Value, Any]]] = {}
        self._order = {node: position for position, node in enumerate(self.nodes)}
        self._ends = set(self._source.model.main.outputs)
        self._omitted: set[Value] = set()

    def values(self) -> Iterator[tuple[Value, Any]]:
        return (step for step in super().values() if step[0] not in self._omitted)

    def _exposes(self, value: Value) -> bool:
        return True

    def _session(self, model: str | bytes, **options: Any) -> Any:
        return Path(os.fsdecode(model))

    def _outputs(self, session: Any, feed: dict[str, Any], nodes: Sequence[Node]) -> list[Any]:
        return self._run_whole(session, feed)

    def _run(self, nodes: Sequence[Node]) -> None:
        self._recipes = {value: recipe for value, recipe in self._recipes.items() if value in self.live}
        needed, fed = set(nodes), {}
        for value in (value for node in nodes for value in reads(node) if value in self.live):
            earlier, given = self._recipes.get(value) or ((), {value: self.live[value]})
            needed.update(earlier)
            fed.update(given)
        ordered = sorted(needed, key=self._order.__getitem__)
        fed = {value: held for value, held in fed.items() if value.producer not in needed}
        shown = [value for value in results(nodes) if self._exposes(value)]
        made = self._run_piece(ordered, fed, shown) if shown else {}
        for value in results(nodes):
            self.live[value] = made.get(value)
            self.types[value] = _type_of(made.get(value))
            if value not in made:
                self._omitted.add(value)
                self._recipes[value] = ordered, fed
                self.unexposed.update([value] if value.uses else ())
            elif self._expected_bytes(value) is None:
                self._unknown_bytes = max(self._unknown_bytes, getattr(made[value], "nbytes", 0))

    def _run_piece(self, nodes: list[Node], fed: dict[Value, Any], shown: list[Value]) -> dict[Value, Any]:
        piece = self._pieces.of(nodes, {value: self.types[value] for value in fed})
        del piece.graph.output[:]
        for value in shown:
            piece.graph.output.add(name=value.name)
        with model_file(self._source, piece) as path:
            made = self._outputs(path, {value.name: held for value, held in fed.items()}, nodes)
        return dict(zip(shown, made, strict=True))

    def _failure(self, node: Node, error: Exception) -> RunFailure:
        return RunFailure(node, error_text(error), at_load=True)


class OpenVinoStepper(_OtherStepper):
    _precisions: frozenset[str] = frozenset()

    @property
    def runtime(self) -> str:
        precisions = " and ".join(sorted(self._precisions))
        return f"{OPENVINO.title} {OPENVINO.version()}" + (f" (CPU, {precisions})" if precisions else "")

    def _exposes(self, value: Value) -> bool:
        if value in self._ends:
            return True
        known = self.shapes.of(value)
        is_array = not known or (known.kind == "tensor" and not BEYOND_NUMPY.search(known.dtype or ""))
        return is_array and bool(value.uses)  # OpenVINO does not compute all unused optional outputs.

    def _outputs(self, session: Any, feed: dict[str, Any], nodes: Sequence[Node]) -> list[Any]:
        """OpenVINO needs to know every rank, so inputs get their shapes, and computed axes are constants."""
        piece = onnx.load(session, load_external_data=False)
        for info in list(piece.graph.input):
            if not isinstance(held := feed[info.name], np.ndarray):
                continue
            is_axes = held.dtype == np.int64 and held.ndim <= 1 and held.size <= _MOST_AXES
            if is_axes and info.name not in self._given:
                piece.graph.input.remove(info)
                piece.graph.initializer.append(numpy_helper.from_array(held, info.name))
            else:
                info.type.CopyFrom(helper.make_tensor_type_proto(info.type.tensor_type.elem_type, held.shape))
        session.write_bytes(piece.SerializeToString())
        return self._run_whole(session, {info.name: feed[info.name] for info in piece.graph.input})

    def whole(self) -> dict[Value, Any]:
        for value in self._source.model.main.inputs:
            if value.initializer and value.name in self._given:
                raise RunFailure(None, f"OpenVINO always uses the default value of {value.name}.")
        return super().whole()

    def _run_whole(self, path: Path, feed: dict[str, Any]) -> list[Any]:
        made, precisions = OPENVINO.infer(str(path), feed)
        self._precisions |= precisions
        return list(map(_as_onnx_runtime_gives, made))


class ReferenceStepper(_OtherStepper):
    @property
    def runtime(self) -> str:
        return f"{REFERENCE.title} {onnx.__version__}"

    def _run_whole(self, path: Path, feed: dict[str, Any]) -> list[Any]:
        return run_file(REFERENCE, path, feed)


def run_file(choice: Choice, path: Path, feed: dict[str, Any]) -> list[Any]:
    """Runs an ONNX file whole, and returns its outputs. Raises the runtime's own exception."""
    if choice.provider:
        session = ONNX_RUNTIME.session(str(path), optimise=choice.optimise, provider=choice.provider)
        return outputs_of(session, feed)
    if choice == IN_OPENVINO:
        made = OPENVINO.infer(str(path), feed)[0]
    else:
        from onnx.reference import ReferenceEvaluator

        with np.errstate(all="ignore"):
            made = list(ReferenceEvaluator(onnx.load(path, format="protobuf")).run(None, feed))
    return list(map(_as_onnx_runtime_gives, made))


def _as_onnx_runtime_gives(result: Any) -> Any:
    if isinstance(result, list):
        return list(map(_as_onnx_runtime_gives, result))
    if result is None or isinstance(result, dict):
        return result
    array = np.asarray(result)
    return array.astype(object) if array.dtype.kind == "U" else array


def _type_of(result: Any) -> TypeProto:
    if isinstance(result, np.ndarray):
        return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(result.dtype), None)
    return (
        helper.make_sequence_type_proto(_type_of(result[0]))
        if isinstance(result, list) and result
        else TypeProto()
    )


def error_text(error: Exception) -> str:
    return run_error_text(Exception(OPENVINO.without_source_lines(str(error))))[:2000] or type(error).__name__
