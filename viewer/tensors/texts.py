"""Elements as text. They travel so, since JSON has no NaN and JavaScript no exact 64-bit integer."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

_LONGEST_STRING = 500


def exact_text(element: Any) -> str:
    """The shortest text that gives the element back. A long string is cut."""
    if isinstance(element, str):
        cut = "…" if len(element) > _LONGEST_STRING else ""
        return json.dumps(element[:_LONGEST_STRING], ensure_ascii=False) + cut
    if isinstance(element, np.complexfloating):
        imaginary = exact_text(element.imag)
        return f"{exact_text(element.real)}{'' if imaginary[0] == '-' else '+'}{imaginary}j"
    if not isinstance(element, np.floating):
        return str(element).lower()
    if math.isnan(element):
        return "NaN"
    # The shortest decimal for the float16 65504 is 65500, which would mislead.
    is_whole = math.isfinite(element) and abs(float(element)) < 1e9 and float(element).is_integer()
    return repr(float(element if is_whole else str(element))).removesuffix(".0")
