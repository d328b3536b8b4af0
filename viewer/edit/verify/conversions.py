"""Converts inputs and outputs, so that models with other element types or layouts can be compared."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import helper

from viewer.edit.changes.port_types import TO_NHWC, MakeNhwc, SetElementType
from viewer.edit.verify.steps import EditStep
from viewer.ir.dtypes import DTYPE_NUMBERS


@dataclass
class Conversions:
    """The ports that a step has changed, by name."""

    types: dict[str, np.dtype[Any]] = field(default_factory=dict)
    nhwc: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, step: EditStep) -> Conversions:
        found, ports = cls(), {*step.inputs, *step.outputs}
        for edit in step.edits:
            if isinstance(edit, SetElementType):
                name = edit.value if edit.value in ports else edit.value.removeprefix("v:")
                found.types[name] = helper.tensor_dtype_to_np_dtype(DTYPE_NUMBERS[edit.type])
            elif isinstance(edit, MakeNhwc):
                found.nhwc.add(edit.input if edit.input in ports else edit.input.removeprefix("v:"))
        return found

    def representable(self, feed: dict[str, Any]) -> dict[str, Any]:
        """Rounds the original's inputs to numbers that the copy's types can hold too."""
        rounded = dict(feed)
        for name in self.types.keys() & feed.keys():
            value, dtype = feed[name], self.types[name]
            if dtype.kind in "iu" or dtype == np.float16:
                limits = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(dtype)
                value = np.clip(value.astype(np.float64), float(limits.min), float(limits.max))
            value = np.rint(value) if dtype.kind in "iu" else value
            rounded[name] = np.asarray(value).astype(dtype).astype(feed[name].dtype)
        return rounded

    def converted(self, name: str, value: Any) -> Any:
        """Returns an input or an output of the original as the copy has it."""
        if name in self.nhwc:
            return np.ascontiguousarray(value.transpose(TO_NHWC))
        with np.errstate(all="ignore"):
            return value.astype(self.types[name]) if name in self.types else value

    def overflows(self, name: str, value: Any) -> bool:
        """Tells whether an output of the original has numbers outside the range of its new type."""
        if name not in self.types or self.types[name].kind == "b":
            return False
        wide, cast = value.astype(np.float64), self.converted(name, value).astype(np.float64)
        if self.types[name].kind in "iu":
            return bool((np.trunc(wide) != cast).any())
        return bool((np.isfinite(wide) & ~np.isfinite(cast)).any())
