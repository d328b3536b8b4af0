"""Extracts a part of a model (a cut) as a separate model."""

from __future__ import annotations

from viewer.edit.changes.change import Edit, EditReport
from viewer.edit.draft import Draft
from viewer.ir import Model, Value
from viewer.ir.sizes import Sizes
from viewer.ir.text import counted, list_text
from viewer.value_text import read_values

_MOST_LISTED = 8


class Extract(Edit, tag="extract"):
    """Extracts the given parts, each identified by its name or its key."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    """In both, the key of a node or a group stands for the values that enter it, or that leave it."""
    between: tuple[str, ...] = ()
    """Values at the cut's border. Those that depend on another one are outputs, and the rest are inputs."""
    nodes: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    trace: tuple[str, ...] = ()
    """As in the page's address: ("up", key), ("down", key) or ("between", key, key)."""
    dims: dict[str, int] = {}  # noqa: RUF012  (msgspec copies it)
    shapes: dict[str, tuple[int, ...]] = {}  # noqa: RUF012
    """Shapes for the model's inputs, or for the cut's inputs and outputs."""
    types: dict[str, str] = {}  # noqa: RUF012
    """Element types for the cut's inputs and outputs."""
    input_values: dict[str, str] = {}  # noqa: RUF012
    """Values for the model's inputs. They are set after the cut, since removing a branch changes keys."""

    def sizes(self, model: Model) -> Sizes:
        """Return the sizes that are given for the model's own inputs."""
        own = {value.name for value in model.main.inputs}
        shapes = tuple(each for each in self.shapes.items() if each[0] in own)
        values = read_values(f"{name}={value}" for name, value in self.input_values.items())
        return Sizes(tuple(self.dims.items()), shapes, values)

    def apply(self, draft: Draft, report: EditReport) -> None:
        from viewer.edit.changes.input_values import SetInputValues
        from viewer.edit.changes.shapes import open_disputed_sizes
        from viewer.edit.extract.assemble import assemble
        from viewer.edit.extract.ports import Ports
        from viewer.edit.extract.region import region_of
        from viewer.edit.extract.selector import Selector
        from viewer.lint.checker import full_check_findings

        selection = Selector(draft.source.model).select(self)
        region = region_of(selection)
        ports = Ports(draft, region, self)
        fed = {value.name for value in region.inputs if value.graph is draft.source.model.main}
        assemble(draft, region, ports)
        gaps = ports.complete(draft)
        open_disputed_sizes(draft)
        draft.as_one_file = True

        cut = draft.source.model.main
        report.done.append(
            f"Cut out {counted(len(cut.nodes), 'node')}, "
            f"from {_listed(cut.inputs) or 'no input'} to {_listed(cut.outputs)}."
        )
        if selection.inputs and (more := [each for each in region.inputs if each not in selection.inputs]):
            report.done.append(f"It also needs {_listed(more)}, which it takes as input.")
        if idle := [each for each in cut.inputs if not each.uses and each not in cut.outputs]:
            report.warnings.append(f"Nothing in the cut reads {_listed(idle)}.")
        report.warnings += gaps or [
            f"The cut holds a fault of the original, for which onnx's checker refuses it. {finding.message}"
            for finding in full_check_findings(draft.source, with_shapes=False)
        ]
        if values := {name: value for name, value in self.input_values.items() if name in fed}:
            SetInputValues(values).apply(draft, report)


def _listed(values: list[Value]) -> str:
    return list_text([each.name for each in values], _MOST_LISTED)
