"""onnx's error messages, in plain words and without the node's name."""

import re

_LONGEST = 400
_NOISE = re.compile(
    r"\[\w+Error\]\s*|Inference error\(s\): |\(op_type:[^,)]*(, node name: .*?)?\): |\s*==> Context:.*",
    re.DOTALL,
)
_REWRITES = (
    (r".* has (input|output) size (\d+) not in range \[min=(\d+), max=\3\].*", r"It takes \3 \1(s), not \2."),
    (
        r".* has (input|output) size (\d+) not in range \[min=(\d+), max=2147483647\].*",
        r"It takes at least \3 \1(s), not \2.",
    ),
    (
        r".* has (input|output) size (\d+) not in range \[min=(\d+), max=(\d+)\].*",
        r"It takes \3 to \4 \1s, not \2.",
    ),
    (r".* has (input|output) size (\d+) not in allowed .*", r"It cannot have \2 \1s."),
    (
        r".*'s (input|output) (\d+) is marked single but has an empty string.*",
        r"Its \1 \2 is required, but empty.",
    ),
    (r"Unrecognized attribute: (.*) for operator .*", r'It has no attribute "\1" at this opset.'),
    (r"Required attribute '(.*)' is missing.*", r'It needs the attribute "\1".'),
    (
        r"Mismatched attribute type in '.* : (.*)'\. .* actual: 'UNDEFINED'.*",
        r'The attribute "\1" does not say what type it is.',
    ),
    (
        r"Mismatched attribute type in '.* : (.*)'\. Expected: '(\w+)', actual: '(\w+)'.*",
        r'The attribute "\1" must be \2, not \3.',
    ),
    (r"Field 'type' of 'attr' is required but missing.*", "An attribute does not say what type it is."),
    (r"Field '(\w+)' of '(\w+)' is required to be non-empty.*", r"The \2 has no \1."),
    (r"NodeProto .* has zero input and zero output.*", "It has neither inputs nor outputs."),
)


def plain_words(message: str) -> str:
    text = " ".join(_NOISE.sub("", message).split())[:_LONGEST]
    for pattern, words in _REWRITES:
        if match := re.fullmatch(pattern, text):
            text = re.sub(r"\b1 (\w+)\(s\)", r"1 \1", match.expand(words)).replace("(s)", "s")
            break
    return text if text.endswith(".") else f"{text}."
