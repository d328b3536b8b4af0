"""`viewer.check`, `diff`, `info` and `gate`: the commands of the same names, with typed results."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from viewer.api.given import Dims, Given, InputValues, Shapes, as_file, opened, plain_sizes
from viewer.api.results import Check, Diff, Gate, Info, decoded
from viewer.gating.rules import read_rules, rules_from
from viewer.queries import cost, findings
from viewer.queries import diff as diffs
from viewer.queries import gate as gates
from viewer.queries.target_file import target_of
from viewer.scratch import scratch_folder


def check(
    model: Given,
    *,
    target: str | os.PathLike[str] | None = None,
    weights: bool = False,
    dims: Dims | None = None,
    shapes: Shapes | None = None,
    input_values: InputValues | None = None,
) -> Check:
    """List a model's findings. The result is true if none is an error, and the model runs on the `target`.

    `target` is a name such as "onnxruntime", or the path of a TOML file. `weights=True` also looks for NaN
    and infinity. The other arguments are as for `load`.
    """
    named = target_of(None if target is None else os.fspath(target))
    sizes = plain_sizes(dims, shapes, input_values)
    request = findings.check(form="json", weights=bool(weights), variant=sizes, target=named)
    with opened(model) as (pool, file):
        return decoded(Check, pool.run_decoded(file, request)["report"])


def diff(old: Given, new: Given, *, weights: bool = True) -> Diff:
    """Compare two models, each given as for `load`. The result is true only if they were shown to be equal.

    With `weights=False`, no large tensor is read.
    """
    with as_file(old) as old_file, opened(new) as (pool, file):
        request = diffs.diff(old_path=old_file.path, as_json=True, everything=True, weights=bool(weights))
        return decoded(Diff, pool.run_decoded(file, request)["report"])


def info(
    model: Given,
    *,
    dims: Dims | None = None,
    shapes: Shapes | None = None,
    input_values: InputValues | None = None,
) -> Info:
    """Give a model's inputs, outputs, size and cost. The arguments are as for `load`."""
    request = cost.summary(as_json=True, variant=plain_sizes(dims, shapes, input_values))
    with opened(model) as (pool, file):
        return decoded(Info, pool.run(file, request).decode())


def gate(
    model: Given,
    *,
    baseline: Given | None = None,
    rules: str | os.PathLike[str] | Mapping[str, object] | None = None,
) -> Gate:
    """Judge a model by rules. The result is true only if every rule was judged and holds.

    `model` and `baseline` are as for `load`. `rules` is the path of a TOML file, or a dict with its keys.
    Without rules, the model must have no errors, and the baseline's callers must still work.
    """
    if rules is None or isinstance(rules, Mapping):
        chosen = rules_from(rules or {}, Path.cwd())
    else:
        chosen = read_rules(Path(rules).expanduser())
    old_file = nullcontext() if baseline is None else as_file(baseline)
    with old_file as old, scratch_folder() as folder, opened(model) as (pool, file):
        request = gates.gate(folder=str(folder), baseline=old.path if old else None, rules=chosen.encoded())
        return decoded(Gate, pool.run_alone(file, request, watch=lambda: None).decode())
