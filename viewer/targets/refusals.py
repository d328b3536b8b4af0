"""Turns a runtime's refusal into findings, each with a plain message and the node that caused it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from onnx import SparseTensorProto

from viewer.lint.finding import Finding, found, quoted
from viewer.ops import schema_of
from viewer.runtimes.loader import Load
from viewer.runtimes.runtime import Kernel, Runtime
from viewer.runtimes.wording import NO_KERNEL, reworded
from viewer.targets.instances import ResolvedInstance
from viewer.targets.limits import blame
from viewer.targets.probes import Failed
from viewer.targets.spelling import our_spelling, schema_spelling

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


def named_instances(load: Load, instances: list[ResolvedInstance]) -> list[ResolvedInstance]:
    names = {name for groups in _NODE_NAMES.findall(load.message) for name in groups if name}
    return [instance for instance in instances if instance.node.name in names]


def in_its_own_words(load: Load, title: str, instances: list[ResolvedInstance]) -> list[Finding]:
    """Quotes the runtime's message in a finding for each node that it names, or in one for the model."""
    named = named_instances(load, instances)
    message = f"{title} says: {plain(load.message)}"
    return [blame("target-refusal", message, instance) for instance in named] or [
        found("target-refusal", message)
    ]


def onnxruntime_blame(failed: Failed, title: str, kernels: list[Kernel]) -> Finding | None:
    instance, load, is_faithful = failed
    if _NO_OPERATOR.search(load.message):
        is_later = not instance.node.domain and any(
            (k.domain, k.op_type) == ("", instance.operator) for k in kernels
        )
        where = f" at opset {instance.opset}" if is_later else ""
        rule = "target-version" if is_later else "target-operator"
        return blame(rule, f"{title} has no operator {quoted(instance.operator)}{where}.", instance)
    if not is_faithful:
        return None
    if load.result == "crashed":
        return blame("target-refusal", f"{title} crashes on this {instance.operator}.", instance)
    if NO_KERNEL.search(load.message):
        return _without_kernel(instance, title, kernels)
    if finding := _dense_for_sparse(failed, title, kernels):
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


def _dense_for_sparse(failed: Failed, title: str, kernels: list[Kernel]) -> Finding | None:
    """Reports a dense input that must be sparse. The usual advice to add a Cast would not help."""
    instance, dense = failed.instance, _DENSE_OPERAND.search(failed.load.message)
    own = (k for k in kernels if (k.domain, k.op_type) == (instance.node.domain, instance.node.op_type))
    takes_sparse = any("sparse_tensor" in each for k in own for types in k.types.values() for each in types)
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


def _without_kernel(instance: ResolvedInstance, title: str, kernels: list[Kernel]) -> Finding:
    schema = schema_of(instance.node)
    version = schema.since_version if schema else instance.opset or 0
    own = [k for k in kernels if (k.domain, k.op_type) == (instance.node.domain, instance.node.op_type)]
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
    spellings = (
        schema_spelling(instance.type_of(value)) for value in (*instance.inputs, *instance.node.outputs)
    )
    used = dict.fromkeys(our_spelling(each) for each in spellings if each)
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
