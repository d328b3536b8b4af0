"""Finds the input that an image or a WAV file is for, and reads the file for it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.ir import Value
from viewer.ir.sizes import Sizes
from viewer.run.media.audio import read_audio, time_axis
from viewer.run.media.declared import declared_options, graph_options
from viewer.run.media.image import Shape, image_layout, read_image
from viewer.run.media.options import DEFAULT, INPUT, SET, Choices, Options, parse_options
from viewer.shapes.input_dims import named_inputs
from viewer.tensors.elements import Array
from viewer.tensors.media import MediaContext

if TYPE_CHECKING:
    from viewer.run.input_files import InputFile

MEDIA_NAME = re.compile(r"\.(png|jpe?g|bmp|gif|tiff?|webp|wav)$", re.IGNORECASE)
_BYTES: Options = {"scale": 1, "mean": (0,), "std": (1,)}
_PIXELS = {"uint8": _BYTES, "int32": _BYTES, "int8": _BYTES | {"mean": (128,)}}
_SAMPLES: dict[str, Options] = {"int16": {"scale": 32768, "normalize": "no"}}


class MediaReader:
    """Reads files for one model, and keeps what the tensor view needs in order to show them."""

    def __init__(self, source: Document, sizes: Sizes) -> None:
        self._source, self._sizes = source, sizes
        self._used = MediaContext()
        self.notes: list[str] = []

    @cached_property
    def _declared(self) -> list[tuple[str, Options]]:
        return declared_options(self._source, self.notes)

    def context(self) -> MediaContext:
        """The rate of the outputs is that of the input, or else the one that the model declares."""
        if self._used.rate:
            return self._used
        rate = (choices := Choices(*self._declared)).take("rate", 0)
        return self._used._replace(rate=rate, rate_source=choices.taken["rate"][1])

    def input_for(self, file: InputFile, inputs: Sequence[Value]) -> Value | None:
        """Return the only input whose type suits the file."""
        suits, integers = (time_axis, _SAMPLES) if _is_audio(file) else (image_layout, _PIXELS)
        typed = (value for value in inputs if "float" in _dtype(value) or _dtype(value) in integers)
        suited = [value for value in typed if suits(self._shape(value)) is not None]
        return suited[0] if len(suited) == 1 else None

    def read(self, file: InputFile, value: Value) -> tuple[Array, str]:
        """Return the array, and a text that states every step."""
        own, dtype, shape = (SET, parse_options(file.preprocess)), _dtype(value), self._shape(value)
        if _is_audio(file):
            choices = Choices(own, (INPUT, _SAMPLES.get(dtype, {})), *self._declared)
            array, steps = read_audio(file.path, file.name, shape, choices)
            self._used = self._used._replace(rate=choices.taken["rate"][0], rate_source="as the input has")
        else:
            in_graph = "since the graph normalises", graph_options(value)
            choices = Choices(own, (INPUT, _PIXELS.get(dtype, {})), in_graph, *self._declared)
            array, picture, steps = read_image(file.path, file.name, shape, choices)
            is_last = choices.taken["layout"][0].endswith("c")
            self._used = self._used._replace(picture=picture, has_channels_last=is_last)
            if choices.taken["scale"][1] == choices.taken["mean"][1] == DEFAULT:
                self.notes.append(
                    f"The model does not say how {value.name} is normalised, so its pixels run from 0 to 1. "
                    "If it was trained otherwise, set the preprocessing options scale, mean and std."
                )
        if unused := [key for key in own[1] if key not in choices.taken]:
            steps.append(f"{', '.join(unused)} not applicable")
        if dtype in _PIXELS or dtype in _SAMPLES:
            array, limits = array.round(), np.iinfo(dtype)
            if _is_audio(file):  # Resampling can overshoot the full scale.
                array = array.clip(limits.min, limits.max)
            if limits.min <= array.min() and array.max() <= limits.max:
                array = array.astype(dtype)
        return array, f" ({', '.join(steps)}): {choices.text()}"

    def _shape(self, value: Value) -> Shape | None:
        """Return the input's shape, with the sizes that the user set."""
        if (forced := dict(self._sizes.shapes).get(value.name)) is not None:
            return forced
        dims, known = dict(self._sizes.dims), value.declared
        if dims and isinstance(self._source, Source):
            known = named_inputs(self._source).get(value, known)
        if not known or known.shape is None:
            return None
        return [dims.get(dim, dim) if isinstance(dim, str) else dim for dim in known.shape]


def _is_audio(file: InputFile) -> bool:
    return file.name.lower().endswith(".wav")


def _dtype(value: Value) -> str:
    return (value.declared and value.declared.dtype) or "float32"
