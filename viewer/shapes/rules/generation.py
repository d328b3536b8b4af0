"""ONNX Runtime's operators that split or generate text."""

from __future__ import annotations

from viewer.shapes.facts import Fact
from viewer.shapes.rules.common import MICROSOFT, ranked, scalar
from viewer.shapes.step import Outputs, Step, rule


@rule(MICROSOFT, "GreedySearch", "Sampling")
def _search(step: Step) -> Outputs:
    return Fact("int32", (ranked(step, 0, 2)[0], scalar(step, 1)))


@rule(MICROSOFT, "BeamSearch", "WhisperBeamSearch")
def _beam_search(step: Step) -> Outputs:
    batch, returned = ranked(step, 0, 2, 3)[0], scalar(step, 4)
    return [Fact("int32", (batch, returned, scalar(step, 1))), Fact(step.dtype(5), (batch, returned))]


@rule(MICROSOFT, "NGramRepeatBlock")
def _repeat_block(step: Step) -> Outputs:
    return step.like(1)


@rule(MICROSOFT, "Tokenizer")
def _tokenizer(step: Step) -> Outputs:
    """Add an axis of tokens. An empty input gets no such axis, and its last dim becomes 0."""
    shape = step.shape(0)
    if 0 in shape:
        return Fact("string", (*shape[:-1], 0))
    for size in shape:
        step.assume(size)
    step.needs_data = True
    return Fact("string", (*shape, None))
