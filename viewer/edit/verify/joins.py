"""Runs two models in turn, as the reference for the model that joins them."""

from __future__ import annotations

from typing import Any

from onnx import ModelProto

from viewer.edit.draft import Joined
from viewer.edit.verify.versions import Version
from viewer.runtimes.process import CallResult


class InTurn(Version):
    """Takes the inputs of the joined model and gives its outputs, but runs the two models themselves."""

    def __init__(self, first: Version, second: Version, whole: Version, joined: Joined) -> None:
        super().__init__(whole.source, whole.process, whole.stack)
        self._first, self._second, self._joined = first, second, joined

    def changed(self, proto: ModelProto) -> Version:
        """Returns itself, since a change to the joined protobuf does not apply to the two models."""
        return self

    @property
    def needs_optimising(self) -> bool:
        return self._first.needs_optimising or self._second.needs_optimising

    @property
    def runnable(self) -> CallResult:
        return self._second.runnable if self._first.runnable.is_ok else self._first.runnable

    def run(
        self, feed: dict[str, Any], *, optimised: bool = False, seconds: float | None = None
    ) -> CallResult:
        joined, optimised = self._joined, optimised or self.needs_optimising
        given = _own_feed(self._first, joined.first_names, feed)
        if not (first := self._first.run(given, optimised=optimised, seconds=seconds)).is_ok:
            return first
        given = _own_feed(self._second, joined.second_names, feed)
        given |= {name: first.value[output] for name, output in joined.links.items()}
        if not (second := self._second.run(given, optimised=optimised, seconds=seconds)).is_ok:
            return second
        # The joined model has the first's unconnected outputs, and then the second's.
        one, two = (each.source.model.main.outputs for each in (self._first, self._second))
        values = [first.value[each.name] for each in one if each.name not in joined.links.values()]
        values += [second.value[each.name] for each in two]
        names = [each.name for each in self.source.model.main.outputs]
        return second._replace(value=dict(zip(names, values, strict=True)))


def _own_feed(version: Version, names: dict[str, str], feed: dict[str, Any]) -> dict[str, Any]:
    inputs = version.source.model.main.inputs
    return {each.name: feed[names[each.name]] for each in inputs if names[each.name] in feed}
