"""The list of all rules. docs/findings.md must list the same rules."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]


class Rule(NamedTuple):
    title: str
    fix: str
    """The default fix."""
    severity: Severity = "error"
    """The default severity."""


_EXPORT_AGAIN = "Export the model again, or repair the script that edited it."
_REMOVE = "viewer edit --remove-waste"

RULES: dict[str, Rule] = {
    "target-crash": Rule(
        "A crash of the target", "Correct the other findings first, or try another release of the runtime."
    ),
    "target-ir": Rule("An IR version beyond the target", "Lower ir_version, or use a newer release."),
    "target-opset": Rule("An opset outside the target's range", "Export at an opset that the target reads."),
    "target-operator": Rule(
        "An operator that the target lacks",
        "Write it with operators that the target has, or register a library that supplies it.",
    ),
    "target-version": Rule(
        "An operator version that the target lacks",
        "Export at an opset whose version of it the target has, or write it with other operators.",
    ),
    "target-type": Rule("A type that the target lacks", "Cast to a type that it has, and back afterwards."),
    "target-limit": Rule("Outside a limit of the target", "Change the node, or export the model again."),
    "target-refusal": Rule("Refused by the target", "Correct what it names, or export the model again."),
    "undefined-input": Rule(
        "An input that nothing makes", "Correct the name, or add the node, weight or input that is missing."
    ),
    "undefined-output": Rule(
        "An output that nothing makes", "Correct the output's name, or remove it from the graph's outputs."
    ),
    "duplicate-value": Rule(
        "Two values with one name", "Rename one of them, and update the nodes that read it."
    ),
    "cycle": Rule("A cycle", "Rewire one of these nodes. To repeat a step, use Loop or Scan."),
    "unsorted-nodes": Rule(
        "Nodes out of order", "Sort the nodes so that each comes after those it reads.", "warning"
    ),
    "duplicate-node-name": Rule("Two nodes with one name", "Give each node its own name, or none."),
    "recursive-function": Rule("A function that calls itself", "Write the repetition as a Loop."),
    "invalid-node": Rule(
        "A node that breaks its operator's rules",
        "Compare it with the operator's documentation in the inspector. Often the opset number was "
        "changed without converting the nodes: put it back, then use viewer edit --opset.",
    ),
    "invalid-tensor": Rule("A damaged tensor", _EXPORT_AGAIN),
    "invalid-model": Rule("Refused by onnx.checker", _EXPORT_AGAIN),
    "strict-inference": Rule(
        "Refused by onnx's strict shape inference",
        "The model may still run. Tools that use the full check will refuse it until this is fixed.",
        "warning",
    ),
    "shape-conflict": Rule(
        "Shapes that do not fit",
        "Follow the operands back to where a size first goes wrong. A size fixed at export, "
        "such as a Reshape's constant, is the usual cause.",
    ),
    "type-conflict": Rule("Types that do not fit", "Insert a Cast, or convert the weight to the right type."),
    "falsely-dynamic": Rule(
        "A dim that only looks dynamic",
        "Compute this node's fixed size from the input's shape, as with 0 or -1 in a Reshape's target. "
        "Or declare the number: viewer edit --dim NAME=N.",
        "warning",
    ),
    "stale-shape": Rule(
        "A declared shape that no longer fits",
        "viewer edit --store-shapes replaces it with the inferred one.",
        "warning",
    ),
    "stale-type": Rule(
        "A declared type that no longer fits", "Correct the declared type, or Cast the value to it."
    ),
    "unknown-operator": Rule(
        "An unknown operator", "Check its spelling and domain. If it is new, upgrade the onnx package."
    ),
    "custom-operator": Rule(
        "An operator outside the standard",
        "Register its library with your runtime, or export with standard operators only.",
        "warning",
    ),
    "deprecated-operator": Rule(
        "A deprecated operator", "Export the model again, or convert it with viewer edit --opset."
    ),
    "missing-opset": Rule("A domain with no opset", "Add the domain and its version to opset_import."),
    "opset-too-old": Rule("An operator newer than its opset", "Export the model again at the newer opset."),
    "opset-too-new": Rule(
        "An opset newer than the installed onnx",
        "Upgrade the onnx package, or export at a lower opset.",
        "warning",
    ),
    "opset-mismatch": Rule(
        "A function at another opset",
        "viewer edit --opset brings both to one opset.",
        "warning",
    ),
    "ir-version": Rule("An IR version that does not fit", "Set ir_version to match the opset."),
    "missing-data": Rule(
        "External data that cannot be read",
        "Keep the data file beside the model, under the name it asks for.",
    ),
    "unsafe-location": Rule(
        "External data outside the model's folder",
        "Move the data into the model's folder and save the model with a relative location.",
    ),
    "external-operand": Rule(
        "A shape operand in external data",
        "Save a copy, which stores small tensors in the model's file: viewer edit MODEL -o OUT.",
    ),
    "data-reference": Rule(
        "A faulty reference to external data",
        "Correct the tensor's external_data entries, or export the model again.",
    ),
    "weights-left-out": Rule(
        "Not checked in this copy", "Check the original model, or have it shared again.", "note"
    ),
    "initializer-input": Rule(
        "Initializers listed as inputs",
        "Unless callers override them, viewer edit --remove-initializer-inputs makes them constants.",
        "note",
    ),
    "foldable-batch-norm": Rule(
        "Foldable BatchNormalization",
        "Unless the model will be trained further, viewer edit --fold-batch-norm folds them.",
        "note",
    ),
    "unused-initializer": Rule("Unused initializers", f"{_REMOVE} removes them.", "note"),
    "unused-input": Rule("Unused inputs", "Remove them, or check that the export traced their use.", "note"),
    "duplicate-initializer": Rule("Duplicate initializers", f"{_REMOVE} keeps one of each.", "note"),
    "duplicate-constant": Rule("Duplicate Constants", f"{_REMOVE} keeps one of each.", "note"),
    "dead-node": Rule("Dead nodes", f"{_REMOVE} removes them.", "note"),
    "foldable-constant": Rule("Foldable constants", f"{_REMOVE} folds them.", "note"),
    "no-op": Rule("Nodes that change nothing", f"{_REMOVE} removes them.", "note"),
    "transpose-pair": Rule(
        "Transposes that cancel out",
        f"{_REMOVE} removes both. With tf2onnx, --inputs-as-nchw avoids those at the inputs.",
        "note",
    ),
    "nan-weight": Rule(
        "NaN in a weight",
        "Check the checkpoint: training diverged, or a conversion divided by zero.",
        "warning",
    ),
    "infinite-weight": Rule(
        "Infinity in a weight",
        "Unless it is a mask or a bound, look for a conversion to a narrower type that overflowed.",
        "warning",
    ),
    "weights-unread": Rule(
        "Weights that were not searched", "Supply the missing data, or check the original model.", "note"
    ),
    "float16-overflow": Rule(
        "Values too large for float16",
        "When converting to float16, keep the nodes that read them in float32, or clamp the values.",
        "warning",
    ),
}
