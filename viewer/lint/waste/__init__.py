"""Finds the parts that a model does not need. Each detector returns exactly the parts that can be removed."""

from viewer.lint.waste.duplicates import duplicate_constants, duplicate_initializers
from viewer.lint.waste.foldable import foldable_nodes
from viewer.lint.waste.no_ops import NoOp, no_op_nodes
from viewer.lint.waste.transposes import TransposePair, enclosing_pairs, transpose_pairs
from viewer.lint.waste.unused import dead_nodes, unused_initializers, unused_inputs

__all__ = [
    "NoOp",
    "TransposePair",
    "dead_nodes",
    "duplicate_constants",
    "duplicate_initializers",
    "enclosing_pairs",
    "foldable_nodes",
    "no_op_nodes",
    "transpose_pairs",
    "unused_initializers",
    "unused_inputs",
]
