"""The whole model in columns, from which the page searches, outlines and traces without asking again."""

from viewer.analysis.index.build import IndexBuilder
from viewer.analysis.index.columns import Facts, Index

__all__ = ["Facts", "Index", "IndexBuilder"]
