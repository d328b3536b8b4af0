"""The search index: the whole model in columns, with which the page searches, outlines and traces."""

from viewer.inspector.index.build import IndexBuilder
from viewer.inspector.index.columns import Facts, SearchIndex

__all__ = ["Facts", "IndexBuilder", "SearchIndex"]
