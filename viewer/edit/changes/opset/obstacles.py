"""Detects nodes that onnx's converter accepts although their meaning differs in the other opset."""

from __future__ import annotations

from viewer.edit.changes.opset.isolated_node import failure
from viewer.ops.schemas import find_schema
from viewer.targets.instances import ResolvedInstance
from viewer.targets.lowest import lacking_word
from viewer.targets.meanings import changed_meaning

_THROUGH_FLOAT = ("Flatten", "MatMul", "Gemm", "PRelu", "Greater", "Less")
"""Below opset 9 these operators take only floats, and the converter's cast to float32 rounds integers."""
_WIDE_INTEGERS = ("int32", "int64", "uint32", "uint64")
_BROADCASTING = ("Add", "Sub", "Mul", "Div", "Pow")


def check_meaning(site: ResolvedInstance, opset: int) -> list[str]:
    """Raise an error if the node's meaning would change. Return a warning for each possible change."""
    op_type, before, doubts = site.node.op_type, site.opset or 0, []
    for version in range(opset + 1, before + 1):
        if reason := changed_meaning(site, version):
            if " may " not in reason and op_type != "Conv":
                raise failure(site, opset, f"it needs opset {version}, since {reason}")
            doubts.append(f"{op_type} may need opset {version}: {reason}. Compare the results.")
    if reason := _obstacle(site, before, opset):
        raise failure(site, opset, reason)
    return doubts


def _obstacle(site: ResolvedInstance, before: int, opset: int) -> str:
    op_type = site.node.op_type
    own, other = find_schema("", op_type, before), find_schema("", op_type, opset)
    if own and other and op_type != "Upsample" and (word := lacking_word(site, own, other)):
        return f"{word}, which that opset lacks"
    if opset < 9 <= before and op_type in _THROUGH_FLOAT and site.dtype(0) in (*_WIDE_INTEGERS, None):
        return f"it needs opset 9, since its input is {site.dtype(0) or 'not known to be a float'}"
    if opset < 8 <= before and op_type in ("Max", "Min", "Sum", "Mean") and _shapes_differ(site):
        return "it needs opset 8, since its inputs need broadcasting"
    if opset < 7 <= before and op_type in (*_BROADCASTING, "PRelu") and not _lines_up_as_before(site):
        return "it needs opset 7, since operands were broadcast differently before"
    return ""


def _shapes_differ(site: ResolvedInstance) -> bool:
    types = [site.type_of(value) for value in site.inputs]
    shapes = [each.shape for each in types if each and each.shape is not None]
    if len({len(shape) for shape in shapes}) > 1:
        return True
    return any(1 in sizes and len(set(sizes) - {None}) > 1 for sizes in zip(*shapes, strict=True))


def _lines_up_as_before(site: ResolvedInstance) -> bool:
    """Tell whether the operands broadcast in the same way before opset 7.

    There, the second operand had one element, or matched the first operand's last dims. For PRelu, it matched
    the first operand's second dim.
    """
    first, second = (known.shape if (known := site.type_of(site.input(at))) else None for at in (0, 1))
    if first is None or second is None or len(second) > len(first):
        return False
    if all(size == 1 for size in second):
        return True
    if site.node.op_type == "PRelu" and len(second) == 1 and len(first) > 2:
        return False
    return None not in second and first[len(first) - len(second) :] == second
