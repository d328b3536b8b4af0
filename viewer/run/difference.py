"""The difference between the two tensors of a layer, for the tensor view."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from viewer.errors import ViewerError
from viewer.run.records import Layer
from viewer.tensors.elements import HeldElements
from viewer.tensors.view import TensorView


def view_or_difference(find: Callable[[str], TensorView], layers: Sequence[Layer], key: str) -> TensorView:
    """Returns new minus old for the key `r:RUN:difference:VALUE`, and asks `find` for any other."""
    run, is_difference, value_key = key.partition(":difference:")
    if not is_difference or run.count(":") != 1:
        return find(key)
    if not (layer := next((each for each in layers if each.key == value_key), None)):
        raise ViewerError("no_such_part", f"No layer ends at {value_key[2:200]!r}. Select another.")
    old, new = find(f"{run}:old:{layer.old_key}"), find(f"{run}:new:{layer.key}")
    if old.elements.shape != new.elements.shape:
        raise ViewerError("no_such_part", "The two tensors have different shapes. Open each one alone.")
    before, after = (view.elements.read(0, view.elements.count) for view in (old, new))
    if (before.dtype.kind in "fc") != (after.dtype.kind in "fc"):
        raise ViewerError("no_such_part", "Only one of the two tensors holds floats. Open each one alone.")
    with np.errstate(all="ignore"):
        difference = np.subtract(after, before, dtype=np.result_type(before, after, np.float32))
    difference[before == after] = 0  # Equal infinities do not differ.
    elements = HeldElements(difference.dtype.name, new.elements.shape, difference)
    return TensorView(new.name, elements, notes=("the new value minus the old one",))
