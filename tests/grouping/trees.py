"""Small models, and their trees as nested lists."""

from onnx import parser

from viewer.formats.onnx import read
from viewer.grouping import Group, Structure
from viewer.ir import Keys


def structure_of(path, *, without_names=False):
    model = read(path).model
    if without_names:
        for node in model.nodes:
            node.name, node.metadata = "", {}
        for value in model.values:
            value.name = value.id
    return model, Structure(model, Keys(model))


def built(folder, lines, weights=None, *, inputs="x", outputs="y", change=None):
    """Weights are given as a number or as a shape."""
    stored = [
        f"float[{','.join(map(str, w))}] {name} = {{0}}"
        if isinstance(w, tuple)
        else f"float {name} = {{{w}}}"
        for name, w in (weights or {}).items()
    ]
    declared = f"<{', '.join(stored)}>" if stored else ""
    body = lines if isinstance(lines, str) else "\n".join(lines)
    text = f'<ir_version: 8, opset_import: ["": 17]> g ({inputs}) => ({outputs}) {declared} {{ {body} }}'
    proto = parser.parse_model(text)
    if change:
        change(proto)
    (folder / "m.onnx").write_bytes(proto.SerializeToString())
    return structure_of(folder / "m.onnx")


def outline(model, structure, items=None):
    """Drawn nodes as their operators, and groups as {name: children}."""
    return [
        {item.name: outline(model, structure, item.children)} if isinstance(item, Group) else item.op_type
        for item in (structure.children(model.main) if items is None else items)
        if item not in structure.folding.hidden
    ]


def names(items):
    return [item.name for item in items if isinstance(item, Group)]


def groups(structure, graph):
    found = [item for item in structure.children(graph) if isinstance(item, Group)]
    for group in found:
        found += [child for child in group.children if isinstance(child, Group)]
    return found
