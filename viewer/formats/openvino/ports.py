"""Read the port maps of If, Loop and TensorIterator, which connect a node to the graphs inside it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from viewer.formats.openvino.fields import integer
from viewer.formats.openvino.xml_tree import DamagedError
from viewer.ir import Attribute, Graph, Node, Value
from viewer.ir.dialect import PortBinding

BODIES = {"body": "port_map", "then_body": "then_port_map", "else_body": "else_port_map"}
"""The tag of each kind of nested graph, and the tag of its port map."""

BodyPorts = tuple[list[PortBinding], list[PortBinding]]


class Slicing(NamedTuple):
    """Each iteration reads or writes `part_size` places of an axis. Both ends are included."""

    axis: int
    start: int
    end: int
    stride: int
    part_size: int


class Link(NamedTuple):
    is_input: bool
    outer: Value | None
    """None for the iteration number and the condition, which `purpose` names."""
    slot: int | None
    inner: Value
    purpose: str
    slicing: Slicing | None

    def __str__(self) -> str:
        ends = [self.outer.name if self.outer else self.purpose or "(unused)", self.inner.name]
        text = " → ".join(ends if self.is_input else reversed(ends))
        if not self.slicing:
            return text
        return f"{text} ({', '.join(f'{name} {number}' for name, number in self.slicing._asdict().items())})"


def links(node: Node, layer: Element, tag: str, inner: Mapping[str | None, Value]) -> Iterator[Link]:
    """Read a port map. `inner` has the value of each Parameter and Result of the body, by layer id."""
    input_slots, output_slots = (
        {port.get("id"): slot for slot, port in enumerate(layer.iterfind(f"{side}/port"))}
        for side in ("input", "output")
    )
    for entry in layer.iterfind(f"{tag}/*"):
        is_input = entry.tag == "input"
        values, slots = (node.inputs, input_slots) if is_input else (node.outputs, output_slots)
        port = entry.get("external_port_id")
        # Older files give an If's outputs by position.
        slot = slots[port] if port in slots else integer(port, "a port in a port map")
        if slot >= len(values):
            raise DamagedError(f"the port map of {node.name} names a port that does not exist")
        slicing = None
        if "axis" in entry.attrib:
            defaults = zip(Slicing._fields, ("0", "0", "-1", "1", "1"), strict=True)
            slicing = Slicing(
                *(integer(entry.get(name, text), f"a slice's {name}") for name, text in defaults)
            )
        value = _inner(node, inner, entry.get("internal_layer_id"))
        outer, place = (values[slot], slot) if slot >= 0 else (None, None)
        yield Link(is_input, outer, place, value, entry.get("purpose", ""), slicing)


def back_edges(node: Node, layer: Element, inner: Mapping[str | None, Value]) -> list[tuple[Value, Value]]:
    """List the body's results that become its parameters in the next iteration, with those parameters."""
    return [
        (_inner(node, inner, edge.get("from-layer")), _inner(node, inner, edge.get("to-layer")))
        for edge in layer.iterfind("back_edges/edge")
    ]


def bind(body: Graph, links: list[Link], back_edges: list[tuple[Value, Value]]) -> BodyPorts:
    """Put a body's carried values first, as `Dialect.body_ports` requires, and bind all its ports.

    A Result that has several uses, such as being carried and stacked, becomes an output for each.
    """
    carried = {end: start for start, end in back_edges if end.is_input}
    given = {link.inner: link for link in links if link.is_input}
    taken = [link for link in links if not link.is_input]
    last = {link.inner: link for link in taken if link.outer and not link.slicing}
    body.inputs = [*carried, *(value for value in body.inputs if value not in carried)]
    inputs = []
    for value in body.inputs:
        link = given.get(value)
        role = "" if link is None else "iteration" if link.purpose else "scanned" if link.slicing else ""
        inputs.append(PortBinding("carried" if value in carried else role, link.slot if link else None))
    ends = [(result, last.pop(result, None)) for result in carried.values()]
    outputs = [(result, PortBinding("carried", link.slot if link else None)) for result, link in ends]
    bound = {link for _, link in ends}
    outputs += [
        (link.inner, PortBinding(_result_role(link), link.slot)) for link in taken if link not in bound
    ]
    listed = {result for result, _ in outputs}
    outputs += [(result, PortBinding("", None)) for result in body.outputs if result not in listed]
    body.outputs = [result for result, _ in outputs]
    return inputs, [binding for _, binding in outputs]


def described(name: str, entries: list[str]) -> list[Attribute]:
    return [Attribute(name, "strings", entries)] if entries else []


def _result_role(link: Link) -> str:
    return "condition" if link.purpose else "stacked" if link.slicing else "result" if link.outer else ""


def _inner(node: Node, inner: Mapping[str | None, Value], layer_id: str | None) -> Value:
    if layer_id not in inner:
        raise DamagedError(f"the port map of {node.name} names a layer that is no Parameter or Result")
    return inner[layer_id]
