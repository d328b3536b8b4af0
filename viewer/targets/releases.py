"""The highest versions that each release of ONNX Runtime accepts.

Up to 1.20 they follow the table at https://onnxruntime.ai/docs/reference/compatibility.html. From 1.15
on they were also found by loading one-node models in each release's wheel, and the wheel decides: 1.15
takes IR 9, and 1.18 to 1.20 take ai.onnx.ml 5, each one more than the table says.
"""

from typing import NamedTuple


class VersionLimits(NamedTuple):
    opset: int
    ml_opset: int
    ir: int


LOWEST_PROMISED_OPSET = 7

# The first and last minor number of 1.x, and their version limits.
_ROWS = (
    (0, 2, VersionLimits(11, 2, 6)),
    (3, 5, VersionLimits(12, 2, 7)),
    (6, 7, VersionLimits(13, 2, 7)),
    (8, 8, VersionLimits(14, 2, 7)),
    (9, 10, VersionLimits(15, 2, 8)),
    (11, 11, VersionLimits(16, 2, 8)),
    (12, 13, VersionLimits(17, 3, 8)),
    (14, 14, VersionLimits(18, 3, 8)),
    (15, 16, VersionLimits(19, 3, 9)),
    (17, 17, VersionLimits(20, 4, 9)),
    (18, 20, VersionLimits(21, 5, 10)),
    (21, 22, VersionLimits(22, 5, 10)),
    (23, 23, VersionLimits(23, 5, 11)),
    (24, 24, VersionLimits(25, 5, 13)),
    (25, 31, VersionLimits(26, 5, 13)),
    (32, 32, VersionLimits(28, 5, 14)),
)

RELEASES = {f"1.{minor}": limits for first, last, limits in _ROWS for minor in range(first, last + 1)}
"""The version limits of each release, oldest first."""


def limits_of(release: str) -> VersionLimits | None:
    return RELEASES.get(".".join(release.split(".")[:2]))


def first_release_with(limit: str, version: int) -> str | None:
    return next((name for name, each in RELEASES.items() if getattr(each, limit) >= version), None)
