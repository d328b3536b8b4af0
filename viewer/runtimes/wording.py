"""Recognises the error messages of runtimes, and makes them fit to show to a user."""

import os
import re
from pathlib import Path

NO_MEMORY = re.compile(r"bad_alloc|bad allocation|Failed to allocate|Cannot allocate memory|^MemoryError")
NO_KERNEL = re.compile(r"Could not find an implementation|Failed to find kernel|Kernel not found")
FAILED_NODE = re.compile(r"while running (\S+) node\. Name:'(.*?)' Status Message: ", re.DOTALL)
"""Finds the operator and the name of a node that failed in ONNX Runtime."""
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .*? failed:|Exception during initialization: "
    r"|Non-zero status code returned while running .*? Status Message: "
    r"|\S*onnxruntime\S*\.(?:cc|h|cpp):\d+ "
    r"(?:(?:[\w:<>,&* ]*?\([^\n]*?\)(?: const)?(?: \[with [^\]]*\])?|\w+) )?"
)

_REWRITES = (
    (
        re.compile(
            r"ONNX Runtime only \*guarantees\* .*?Opset (\d+) is under development"
            r".*?support for domain (\S*) is till opset (\d+)\.?",
            re.DOTALL,
        ),
        r"The installed ONNX Runtime supports \2 only up to opset \3, and the model has opset \1.",
    ),
    (
        # Each C++ library words the failure of std::stod and its like in its own way.
        re.compile(r"(^|: )\s*(?:invalid )?sto(?:d|f|i|u?ll?)(?:: [a-z ]+| argument[a-z ]*)?\s*$"),
        r"\1A string is not a number that the new type can hold.",
    ),
)


def without_paths(message: str, model: Path) -> str:
    """Removes the model's folder from a message, so that it reveals none of this computer's paths."""
    message = message.replace(f"Load model from {model} failed:", "")
    for folder in (model.parent, model.parent.resolve()):
        if folder != folder.parent:
            message = message.replace(f"{folder}{os.sep}", "").replace(str(folder), ".")
    return message


def run_error_text(error: Exception) -> str:
    """Returns an error of ONNX Runtime on one line, without the paths and signatures of its source code."""
    return " ".join(_NOISE.sub("", reworded(str(error))).split())


def reworded(message: str) -> str:
    """Replaces the messages of ONNX Runtime that are too short or too long to understand."""
    for pattern, words in _REWRITES:
        message = pattern.sub(words, message)
    return message
