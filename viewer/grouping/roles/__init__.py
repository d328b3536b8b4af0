"""Says what a group is, such as self-attention or a residual block, if its structure makes that certain."""

from __future__ import annotations

from viewer.grouping.roles import layers
from viewer.grouping.roles.attention import score_term
from viewer.grouping.roles.region import Region

LARGEST_ROLE = 400
"""A group with more drawn nodes than this is more than one layer, and is not examined."""
_MATCHERS = (
    layers.transformer_part,
    layers.squeeze_and_excitation,
    layers.residual_block,
    layers.inverted_bottleneck,
    layers.concatenating_block,
)


def role_of(region: Region) -> str:
    if not 1 < len(region.nodes) <= LARGEST_ROLE:
        return ""
    found = (matcher(region) for matcher in (_MATCHERS if region.heavy else ()))
    return next(filter(None, found), "") or score_term(region)
