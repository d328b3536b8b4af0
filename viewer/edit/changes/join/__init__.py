"""Join a second model to the first: outputs of the first feed inputs of the second."""

from __future__ import annotations

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal, stored_bytes
from viewer.edit.changes.join.names import separate_functions, separate_symbols, separate_values
from viewer.edit.changes.join.versions import match_versions
from viewer.edit.changes.join.weights import share_weights
from viewer.edit.changes.pruning import require_unique_names
from viewer.edit.changes.validity import Validity
from viewer.edit.draft import Draft, Joined
from viewer.edit.protos import remove_where
from viewer.formats.onnx import read
from viewer.ir import Value
from viewer.ir.text import type_text
from viewer.shapes.merge import contradicts

_MERGED = ("node", "initializer", "sparse_initializer", "value_info", "quantization_annotation")


class Join(Edit, tag="join"):
    model: str
    """The path of the second model."""
    connections: dict[str, str] = {}  # noqa: RUF012
    """An output of the first model, by the input of the second that it feeds."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        second = Draft(read(self.model))
        for each in draft, second:
            require_unique_names(each)
            if each.proto.training_info:
                raise refusal(f"{each.original.path.name} has a training graph, so it cannot be joined.")
        links = self._links(draft, second)
        match_versions(draft, second, report)
        validity = Validity(draft, second)
        separate_symbols(draft, second, links)
        separate_functions(draft, second)
        first_names, second_names = separate_values(draft, second, links, report)
        share_weights(draft, second)
        _merge(draft, second, {first_names[name] for name in links.values()}, report)
        draft.joined.append(Joined(second.original, links, first_names, second_names))
        report.bytes_before += stored_bytes(second.original)
        pairs = naming.listed([f"{output} feeds {name}" for name, output in links.items()])
        report.done.append(f"Joined {second.original.path.name}: {pairs}.")
        validity.require([], report)

    def _links(self, first: Draft, second: Draft) -> dict[str, str]:
        outputs = {value.name: value for value in first.source.model.main.outputs}
        inputs = {value.name: value for value in second.source.model.main.inputs}
        links = self.connections or _obvious_links(outputs, inputs)
        for name, output in links.items():
            if output not in outputs:
                raise naming.unknown("The first model has no output named", output, outputs)
            if name not in inputs:
                raise naming.unknown("The second model has no input named", name, inputs)
            given, wanted = first.shapes().of(outputs[output]), inputs[name].declared
            if contradicts(given, wanted):
                raise refusal(
                    f"The output {output} is {type_text(given)}, but the input {name} takes "
                    f"{type_text(wanted)}. Insert a node that converts it first."
                )
        return links


def _obvious_links(outputs: dict[str, Value], inputs: dict[str, Value]) -> dict[str, str]:
    needed = [name for name, value in inputs.items() if not value.initializer]
    if len(outputs) == len(needed) == 1:
        return {needed[0]: next(iter(outputs))}
    if links := {name: name for name in needed if name in outputs}:
        return links
    raise refusal(
        f"Say which output feeds which input: OUTPUT=INPUT. The outputs are {naming.listed(list(outputs))}, "
        f"and the inputs are {naming.listed(needed) or 'none'}."
    )


def _merge(first: Draft, second: Draft, linked: set[str], report: EditReport) -> None:
    """Move the second model's parts into the first. The two share only the names in `linked`."""
    graph, other = first.proto.graph, second.proto.graph
    for infos in other.input, other.initializer, other.value_info:
        remove_where(infos, lambda each: each.name in linked)
    remove_where(other.sparse_initializer, lambda each: each.values.name in linked)
    described = {each.name for each in (*graph.input, *graph.value_info)}
    graph.value_info.extend(
        each for each in graph.output if each.name in linked - described and each.type.ListFields()
    )
    remove_where(graph.output, lambda each: each.name in linked)
    for field in ("input", "output", *_MERGED):
        getattr(graph, field).extend(getattr(other, field))
    first.proto.functions.extend(second.proto.functions)
    known = {each.name for each in first.proto.configuration}
    first.proto.configuration.extend(each for each in second.proto.configuration if each.name not in known)
    own, more = first.source.model.metadata, second.source.model.metadata
    first.proto.metadata_props.extend(each for each in second.proto.metadata_props if each.key not in own)
    if lost := [key for key in more if own.get(key, more[key]) != more[key]]:
        report.warnings.append(f"Both models have the metadata {naming.listed(lost)}. The first's is kept.")
