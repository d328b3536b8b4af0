"""Reads in full, in short steps, the weights that a comparison has only sampled."""

from __future__ import annotations

import math

from viewer.compare.diff.change_groups import change_groups
from viewer.compare.diff.comparison import Comparison, WeightChange
from viewer.compare.diff.contents import comparing_weights
from viewer.tensors.elements import Work


def sampled_weights(found: Comparison) -> list[WeightChange]:
    return [each for each in (*found.weights_changed, *found.weights_unknown) if each.sampled]


def read_in_full(found: Comparison) -> Work[None]:
    """Compare the sampled weights in full, updating `found` in the last step. The pairing is not changed."""
    pending = [(each, *each.sampled) for each in sampled_weights(found) if each.sampled]
    total, done = sum(math.prod(old.shape) for _, old, _ in pending), 0
    results = [each for each in (*found.weights_changed, *found.weights_unknown) if not each.sampled]
    for change, old, new in pending:
        count = math.prod(old.shape)
        work = comparing_weights(change.old, change.new, change.attribute, old.unsampled(), new.unsampled())
        try:
            while True:
                yield (done + next(work) * count) / total
        except StopIteration as end:
            results += filter(None, [end.value])
        done += count
    found.weights_changed = [each for each in results if not each.problem]
    found.weights_unknown = [each for each in results if each.problem]
    found.change_groups = change_groups(found)
