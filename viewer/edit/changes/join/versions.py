"""Brings two models to the same opsets and IR version."""

from __future__ import annotations

from viewer.edit.changes.change import EditReport, refusal
from viewer.edit.changes.opset import ConvertOpset, set_ir_version
from viewer.edit.draft import Draft
from viewer.ops.schemas import find_schema


def match_versions(first: Draft, second: Draft, report: EditReport) -> None:
    """Raise each version to the higher of the two, and refresh both drafts."""
    one, two = first.source.model.opsets, second.source.model.opsets
    opsets = {domain: max(one.get(domain, 0), two.get(domain, 0)) for domain in (*one, *two)}
    for draft, title in (first, "first"), (second, "second"):
        if (old := draft.source.model.opsets.get("")) is not None and old < opsets[""]:
            own = EditReport()
            ConvertOpset(opsets[""]).apply(draft, own)
            draft.refresh()
            report.done.append(f"Converted the {title} model from opset {old} to {opsets['']}.")
            report.warnings += own.warnings
        _require_same_operators(draft, opsets, title)
    version = max(first.proto.ir_version, second.proto.ir_version)
    for draft in first, second:
        set_ir_version(draft.proto, version)
        for owner in draft.proto, *draft.proto.functions:
            for entry in (each for each in owner.opset_import if each.domain):
                entry.version = opsets.get(entry.domain, entry.version)
    for domain in (each for each in two if each not in one):
        first.proto.opset_import.add(domain=domain, version=opsets[domain])
    first.refresh()
    second.refresh()


def _require_same_operators(draft: Draft, opsets: dict[str, int], title: str) -> None:
    """Only the standard domain has a converter, so other operators must be the same in both versions."""
    for node in draft.source.model.nodes:
        old, new = node.graph.opsets.get(node.domain), opsets.get(node.domain)
        if node.domain and not node.function and old and new and old != new:
            was, now = (find_schema(node.domain, node.op_type, each) for each in (old, new))
            if not (was and now and was.since_version == now.since_version):
                raise refusal(
                    f"The {title} model uses {node.op_type} of {node.domain} version {old}, which cannot be "
                    f"converted to the other model's version {new}. Export both with the same version."
                )
