"""Plain words for the messages of ONNX Runtime that are too terse or too long to show."""

import re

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


def reworded(message: str) -> str:
    for pattern, words in _REWRITES:
        message = pattern.sub(words, message)
    return message
