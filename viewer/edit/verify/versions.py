"""A model before or after a step, as a file that can be checked, loaded and run."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from onnx import ModelProto

from viewer.edit.protos import copied
from viewer.edit.verify.process import CheckProcess
from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Node
from viewer.ir.dtypes import DTYPES
from viewer.runtimes.expanding import excess
from viewer.runtimes.materialise import lacks_data, lacks_weights, model_file
from viewer.runtimes.process import CallResult
from viewer.shapes import refine_shapes

_MOST_ITERATIONS = 1_000_000


@dataclass(eq=False)
class Version:
    """One state of the model.

    Files are written and checks are made only when needed. Closing `stack` deletes the temporary files.
    """

    source: Source
    process: CheckProcess
    stack: ExitStack
    file: Path | None = None
    """If this is None, the model is written from `source` when it is needed."""
    tries_own_file: bool = False
    """Whether to use the source's own file if possible, which is right only for the original."""
    has_hung: bool = False
    """Whether a run has used up the whole time limit."""

    def __post_init__(self) -> None:
        self.proto = self.source.proto
        self.is_random = any(map(_may_draw, self.source.model.nodes))

    def changed(self, proto: ModelProto) -> Version:
        """Returns a Version for a copy of this version's protobuf, or this one if nothing was changed."""
        if proto == self.proto:
            return self
        other = Version(self.source, self.process, self.stack)
        other.proto = proto
        return other

    @cached_property
    def coarsest(self) -> str:
        """Returns the float type that limits the model's precision, whatever type its outputs are cast to."""
        model = self.source.model
        casts = (node.attribute("to") for node in model.nodes if node.op_type == "Cast")
        used = {DTYPES.get(to.value) for to in casts if to and isinstance(to.value, int)}
        used.update(tensor.dtype for tensor in self.source.tensors.protos)
        used.update(value.declared.dtype for value in model.main.inputs if value.declared)
        return next((dtype for dtype in ("bfloat16", "float16") if dtype in used), "float32")

    @cached_property
    def lacks_weights(self) -> bool:
        return lacks_weights(self.source) or lacks_data(self.source)

    @cached_property
    def checked(self) -> CallResult:
        """Runs onnx's full check, with zeros for missing weights. The value is False if a rank is unknown."""
        return self._ask("check")

    @cached_property
    def loaded(self) -> CallResult:
        """Loads the model in ONNX Runtime with its default settings."""
        return self._load(optimised=True)

    @cached_property
    def _loaded_as_it_is(self) -> CallResult:
        return self._load(optimised=False)

    @property
    def needs_optimising(self) -> bool:
        """Tells whether the model loads only with optimisation.

        Otherwise runs turn it off, since fusions would add differences of their own.
        """
        return self._loaded_as_it_is.result == "refused" and self.loaded.is_ok

    @property
    def runnable(self) -> CallResult:
        """Loads the model with the settings that its runs use."""
        return self.loaded if self.needs_optimising else self._loaded_as_it_is

    def run(
        self, feed: dict[str, Any], *, optimised: bool = False, seconds: float | None = None
    ) -> CallResult:
        """Runs the model. The result's value has the outputs by name."""
        if not self.runnable.is_ok:
            return self.runnable
        if self._iterations > _MOST_ITERATIONS:
            raise ViewerError("too_large", f"A Loop would run {self._iterations:,} iterations.")
        optimised = optimised or self.needs_optimising
        outcome = self.process.ask("run", self._path(), optimised, feed, self.is_random, seconds=seconds)
        self.has_hung |= outcome.result == "timed_out" and seconds is None
        return outcome

    @cached_property
    def _iterations(self) -> int:
        """Returns the largest trip count among the Loops that cannot stop early."""
        bodies = [
            body for node in self.source.model.nodes if node.op_type == "Loop" for body in node.subgraphs
        ]
        counts = map(refine_shapes(self.source).runs, bodies) if bodies else ()
        return max((count for count in counts if isinstance(count, int)), default=0)

    def _load(self, *, optimised: bool) -> CallResult:
        if self.lacks_weights:
            return CallResult("unavailable", "Some weights are missing.")
        return self._ask("load", optimised)

    def _ask(self, action: str, *arguments: object) -> CallResult:
        if problem := excess(self.source.model):
            return CallResult("unavailable", problem)
        try:
            outcome = self.process.ask(action, self._path(), *arguments)
            if outcome.result == "refused" and self.tries_own_file and _has_data_files(self.source):
                # The cause may be how the data files are stored, such as hard links. A new copy fixes that.
                self.file, self.tries_own_file = None, False
                outcome = self.process.ask(action, self._path(), *arguments)
        except ViewerError as error:
            if error.code != "cannot_write":
                raise
            return CallResult("unavailable", error.message)
        return outcome

    def _path(self) -> Path:
        if self.file is None:
            proto = None if self.tries_own_file else copied(self.proto)
            self.file = self.stack.enter_context(model_file(self.source, proto))
        return self.file


def _has_data_files(source: Source) -> bool:
    return any(each.storage.kind == "external" for each in source.tensors.protos)


def _may_draw(node: Node) -> bool:
    if node.op_type == "Dropout":
        return any(node.inputs[2:])
    return node.op_type.startswith("Random") or node.op_type in ("Bernoulli", "Multinomial")
