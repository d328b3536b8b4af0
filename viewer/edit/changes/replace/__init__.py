"""Replace a selection of nodes, or every match of a pattern, with one operator."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.pruning import require_unique_names
from viewer.edit.changes.replace.patterns import (
    OWN_OPERATORS,
    Call,
    call_of,
    matches,
    own_call,
    pattern_named,
)
from viewer.edit.changes.replace.subgraph import Subgraph, selected_nodes, subgraph_of
from viewer.edit.changes.replace.substitution import Substitution
from viewer.edit.draft import Draft
from viewer.errors import ViewerError
from viewer.ir.text import counted


class Replace(Edit, tag="replace"):
    op_type: str
    nodes: tuple[str, ...] = ()
    """Names or keys of nodes or groups."""
    domain: str = ""
    attributes: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies it)
    """Values as for `SetAttribute`, by NAME or NAME:TYPE."""
    inputs: tuple[str, ...] = ()
    """The new node's inputs: each is a value's name, a position in the default order, or "" to omit one."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        require_unique_names(draft)
        part = subgraph_of(selected_nodes(draft.source.model, self.nodes))
        substitution = Substitution(draft, self.op_type, self.domain, self.attributes, self.inputs)
        inputs = substitution.add(part, self._default_call(draft, part))
        report.done.append(
            f"Replaced {counted(len(part.nodes), 'node')} with one {self.op_type} node, which reads "
            f"{naming.listed(inputs) or 'nothing'} and makes {naming.listed([v.name for v in part.outputs])}."
        )
        substitution.finish(report, keeps_results=False)

    def _default_call(self, draft: Draft, part: Subgraph) -> Call:
        """Derive the operands and attributes if the nodes are a pattern and the operator is its own."""
        if not self.domain and not self.inputs and self.op_type in OWN_OPERATORS.values():
            for pattern, nodes in matches(draft.source.model):
                if OWN_OPERATORS.get(pattern) == self.op_type and set(nodes) == set(part.nodes):
                    return own_call(draft, pattern, part)
        return Call([*part.inputs], {})


class ReplacePattern(Edit, tag="replace_pattern"):
    pattern: str
    op_type: str | None = None
    """If this is None, the pattern's own standard operator is used."""
    domain: str = ""
    attributes: dict[str, Any] = {}  # noqa: RUF012
    inputs: tuple[str, ...] = ()

    @property
    def keeps_results(self) -> bool:
        return self._is_own and not self.attributes and not self.inputs

    @property
    def _is_own(self) -> bool:
        return not self.domain and self.op_type in (None, OWN_OPERATORS.get(pattern_named(self.pattern)))

    def apply(self, draft: Draft, report: EditReport) -> None:
        pattern = pattern_named(self.pattern)
        if not (op_type := self.op_type or (not self.domain and OWN_OPERATORS.get(pattern))):
            raise refusal(f"Name the operator that replaces each {pattern}, with its domain if it is custom.")
        require_unique_names(draft)
        found = list(matches(draft.source.model))
        if not (chosen := [nodes for name, nodes in found if name == pattern]):
            others = naming.listed(list(dict.fromkeys(name for name, _ in found)))
            raise refusal(f"The model has no {pattern} pattern." + f" It has {others}." * bool(others))
        substitution = Substitution(draft, op_type, self.domain, self.attributes, self.inputs)
        left, inputs = defaultdict[str, list[str]](list), list[list[str]]()
        for nodes in chosen:
            try:
                part = subgraph_of(nodes)
                call = call_of(draft, pattern, nodes, part)
            except ViewerError as reason:
                left[reason.message].append(naming.place(nodes[-1]))
            else:
                inputs.append(substitution.add(part, call if self._is_own else call._replace(attributes={})))
        reasons = [f"Left the {pattern} that ends at {naming.listed(at)}. {why}" for why, at in left.items()]
        if not inputs:
            raise refusal(" ".join([f"No {pattern} can be replaced.", *reasons[:2]]))
        report.done.append(
            f"Replaced {len(inputs):,} of {counted(len(chosen), f'{pattern} pattern')} with {op_type}. "
            f"The first reads {naming.listed(inputs[0])}."
        )
        report.warnings += reasons
        substitution.finish(report, keeps_results=self.keeps_results)
