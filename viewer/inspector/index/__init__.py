"""The whole model in columns, from which the page searches, outlines and traces without asking again."""

from viewer.inspector.index.build import IndexBuilder
from viewer.inspector.index.columns import Facts, SearchIndex

__all__ = ["Facts", "IndexBuilder", "SearchIndex"]
