"""Turns a runtime's refusal into findings, each with a plain message and the node that caused it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from onnx import SparseTensorProto

from viewer.lint.finding import Finding, found, quoted
from viewer.ops import schema_of
from viewer.ops.signatures import our_spelling, schema_spelling
from viewer.runtimes.loader import Load, Loader
from viewer.runtimes.runtime import Kernel, Runtime
from viewer.runtimes.wording import FAILED_NODE, NO_KERNEL, reworded
from viewer.targets.instances import ResolvedInstance
from viewer.targets.limits import blame

_LONGEST_MESSAGE = 600
_OPEN_END = 2**31 - 1
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ :"
    r"|\S+\.(?:cc|h):\d+ "
    r"(?:(?=[^()]*::)[^()]{0,200}?(?<! )\((?:[^()]|\([^()]*\))*\)(?: const)?(?: \[with [^]]*\])?|\w+)"
    r"|(?:Check '.*' failed at|Exception from) \S+:\d+:"
    r"|FrontEnd API failed with \w+:"
    r"|This is an invalid model\.|Exception during initialization:|::<lambda\(\)>"
)
_NO_OPERATOR = re.compile(r"is not a registered function/op|No Op registered for")
_DENSE_OPERAND = re.compile(r"Type 'tensor\(\w+\)' of input parameter \(input(\d+)\)")
_NODE_NAMES = re.compile(
    r"[Nn]ode ?[(:]\s?([^()\n]+?)[),]|node name:? \(?([^()\n]+)\)"
    r"|(?:[Nn]ode|name|Name):? ['\"]([^'\"\n]+)['\"]"
    r"|Name: ?(\S+)|<Node\([^)]*\): ([^>\n]+)>|'(?:opset\d+|extension)::\w+ (\S+)"
)


def plain(message: str) -> str:
    """Removes the runtime's source file names and function signatures from a message."""
    words = " ".join(_NOISE.sub(" ", reworded(message[: 8 * _LONGEST_MESSAGE])).split())
    return words if len(words) <= _LONGEST_MESSAGE else words[: _LONGEST_MESSAGE - 1] + "…"


def _named_instances(load: Load, instances: list[ResolvedInstance]) -> list[ResolvedInstance]:
    names = {name for groups in _NODE_NAMES.findall(load.message) for name in groups if name}
    return [instance for instance in instances if instance.node.name in names]


def in_its_own_words(load: Load, title: str, instances: list[ResolvedInstance]) -> list[Finding]:
    """Quotes the runtime's message in a finding for each node that it names, or in one for the model."""
    named = _named_instances(load, instances)
    message = f"{title} says: {plain(load.message)}"
    return [blame("target-refusal", message, each) for each in named] or [found("target-refusal", message)]


def failed_instances(
    run: Load, runtime: Runtime, instances: list[ResolvedInstance]
) -> list[ResolvedInstance]:
    """Lists the nodes that the error of a run may mean."""
    if runtime.name != "onnxruntime":
        return _named_instances(run, instances)
    # ONNX Runtime names each enclosing node first, and gives a function's nodes a prefix.
    return [
        each
        for op_type, name in FAILED_NODE.findall(run.message)[-1:]
        for each in instances
        if each.node.op_type == op_type
        if name == each.node.name or (each.calls and name.startswith("_inlfunc_") and each.node.name in name)
    ]


def run_failure(run: Load, title: str, suspects: list[ResolvedInstance], fix: str) -> Finding:
    if run.result == "crashed":
        return found("target-crash", f"{title} crashed while it ran the model.", severity="warning")
    reason = plain(FAILED_NODE.split(run.message)[-1])
    if len(suspects) == 1:
        node, calls = suspects[0].node, suspects[0].calls
        message = f"{title} fails at this {node.op_type}: {reason}"
        return found("target-refusal", message, node, calls=calls, severity="warning", fix=fix)
    failed = FAILED_NODE.findall(run.message)
    message = f"{title} fails at one {failed[-1][0]} node: {reason}" if failed else f"{title} says: {reason}"
    return found("target-refusal", message, severity="warning", fix=fix)


def onnxruntime_blame(
    instance: ResolvedInstance, load: Load, loader: Loader, is_faithful: bool
) -> Finding | None:
    """Explains why a node fails alone. Unless its probe `is_faithful`, only an unknown operator counts."""
    title, node = loader.title, instance.node
    kernels = [each for each in loader.kernels if (each.domain, each.op_type) == (node.domain, node.op_type)]
    if _NO_OPERATOR.search(load.message):
        is_later = not node.domain and kernels
        where = f" at opset {instance.opset}" if is_later else ""
        rule = "target-version" if is_later else "target-operator"
        return blame(rule, f"{title} has no operator {quoted(instance.operator)}{where}.", instance)
    if not is_faithful:
        return None
    if load.result == "crashed":
        return blame("target-refusal", f"{title} crashes on this {instance.operator}.", instance)
    if NO_KERNEL.search(load.message):
        return _without_kernel(instance, title, kernels)
    if finding := _dense_for_sparse(instance, load, title, kernels):
        return finding
    reason = re.sub(r"Node ?\(\) (Op \(\w+\) )?|, in node \(\)| in node \(\)", "", plain(load.message))
    reason = re.sub(r"^In Node, .*? , Error ", "", reason)
    reason = re.sub(r"(in|out)put(\d+)\b", r"\1put \2", reason)
    rule = "target-type" if "Type Error" in reason else "target-refusal"
    is_container = re.search(r"Type '(seq|map|optional|sparse_tensor)\(", reason)
    fix = "Give it the kind of value that it takes: see its documentation in the inspector."
    return blame(
        rule, f"{title} refuses this {instance.operator}: {reason}", instance, fix if is_container else ""
    )


def _dense_for_sparse(
    instance: ResolvedInstance, load: Load, title: str, kernels: list[Kernel]
) -> Finding | None:
    """Reports a dense input that must be sparse. The usual advice to add a Cast would not help."""
    dense = _DENSE_OPERAND.search(load.message)
    takes_sparse = any(
        "sparse_tensor" in each for k in kernels for types in k.types.values() for each in types
    )
    if not dense or not takes_sparse or (value := instance.input(int(dense[1]))) is None:
        return None
    stored, name = instance.stored(value), quoted(value.name)
    if stored and isinstance(instance.source.tensor_proto(stored), SparseTensorProto):
        message = (
            f"{title} reads a sparse initializer as dense, but {instance.operator} needs {name} to be sparse."
        )
    elif dense[1] == "0":
        message = f"{instance.operator} needs {name} to be sparse in {title}, but it is dense."
    else:
        return None
    fix = "Use an operator for dense tensors, such as MatMul, or feed the tensor as a sparse input."
    return blame("target-type", message, instance, fix)


def _without_kernel(instance: ResolvedInstance, title: str, own: list[Kernel]) -> Finding:
    schema = schema_of(instance.node)
    version = schema.since_version if schema else instance.opset or 0
    # An open range covers only the version that it starts at: a later one is a new definition.
    fitting = [k for k in own if k.first == version or k.first <= version <= k.last < _OPEN_END or not schema]
    has_body = schema is not None and (schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]
    if not own and not has_body:
        return blame("target-operator", f"{title} has no CPU kernel for {instance.operator}.", instance)
    if own and not fitting and not has_body:
        versions = ", ".join(map(str, sorted({kernel.first for kernel in own})))
        message = (
            f"{title} has no CPU kernel for version {version} of {instance.operator}. It has {versions}."
        )
        return blame("target-version", message, instance)
    types = map(instance.type_of, (*instance.inputs, *instance.node.outputs))
    used = dict.fromkeys(map(our_spelling, filter(None, map(schema_spelling, types))))
    message = (
        f"{title} has no CPU kernel for {instance.operator} (version {version}) with {' and '.join(used)}."
    )
    if {len(kernel.types) for kernel in fitting} == {1}:
        taken = {
            our_spelling(each) for kernel in fitting for types in kernel.types.values() for each in types
        }
        message += f" It has {', '.join(sorted(each for each in taken if '(' not in each) or taken)}."
    return blame("target-type", message, instance)


def conversion_blame(
    load: Load, runtime: Runtime, title: str, instances: list[ResolvedInstance]
) -> Iterator[Finding]:
    """Yields findings for the operators and the nodes that a runtime's adapter finds in a refusal."""
    refused, unconverted = runtime.refused_operators(load.message), set(load.unconverted)
    for instance in instances:
        operator = instance.operator
        if instance.node.function or operator not in refused:
            continue
        if (reason := refused[operator]) is None:
            yield blame("target-operator", f"{title} has no conversion for {quoted(operator)}.", instance)
        elif any(value and value.name in unconverted for value in instance.node.outputs):
            message = f"{title} cannot convert this {operator}: {plain(reason)}"
            yield blame("target-refusal", message, instance)
