"""The operators that ONNX Runtime's optimiser writes for its blocked layout, NCHWc.

Their tensors keep the shape [N, C, H, W], with the channels padded to whole blocks.
"""

from __future__ import annotations

from viewer.shapes.facts import Fact
from viewer.shapes.rules.common import as_standard, channels_first, ranked, required
from viewer.shapes.step import NotKnownError, Outputs, Step, rule

NCHWC = "com.microsoft.nchwc"
_BLOCKS = (8, 16)
"""The channels in a block. The processor decides which, and the file does not say."""


@rule(NCHWC, "Conv")
def _conv(step: Step) -> Outputs:
    return Fact(step.dtype(0), as_standard(step, "Conv", step.input(0), step.input(1)))


@rule(NCHWC, "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")
def _pool(step: Step) -> Outputs:
    return Fact(step.dtype(0), as_standard(step, step.op_type, step.input(0)))


@rule(NCHWC, "ReorderInput")
def _reorder_input(step: Step) -> Outputs:
    image = channels_first(step.input(0)) if step.attribute("channels_last") else step.input(0)
    if image.shape is None or len(image.shape) < 2:
        raise NotKnownError
    batch, channels, *rest = image.shape
    padded = {-(-channels // block) * block for block in _BLOCKS} if isinstance(channels, int) else set()
    return Fact(image.dtype, (batch, padded.pop() if len(padded) == 1 else None, *rest))


@rule(NCHWC, "ReorderOutput")
def _reorder_output(step: Step) -> Outputs:
    batch, _, *rest = ranked(step, 0, 3, 4, 5)
    channels = required(step, "channels")
    shape = (batch, *rest, channels) if step.attribute("channels_last") else (batch, channels, *rest)
    return Fact(step.dtype(0), shape)


@rule(NCHWC, "Upsample")
def _upsample(step: Step) -> Outputs:
    shape, scales = step.shape(0), required(step, "scales")
    if len(scales) != len(shape):
        raise NotKnownError
    return Fact(step.dtype(0), tuple(size * scale for size, scale in zip(shape, scales, strict=True)))
