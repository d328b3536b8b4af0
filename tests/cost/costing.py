"""The answers for a model made in a test."""

from tests.build import opened
from viewer.cost.byte_tree import byte_tree
from viewer.cost.overview import overview, summarize
from viewer.cost.tables import tables
from viewer.grouping import Structure
from viewer.ir import Keys
from viewer.ir.sizes import Sizes
from viewer.shapes import refine_shapes


class Answers:
    def __init__(self, source, **dims):
        self.source, self.keys = source, Keys(source.model)
        self.structure = Structure(source.model, self.keys)
        self._sizes = Sizes(tuple(dims.items()))

    def overview(self):
        return overview(self.source, refine_shapes(self.source, self._sizes), self.keys, self._sizes)

    def tables(self):
        return tables(self.source, refine_shapes(self.source, self._sizes), self.keys, self.structure)

    def summary(self):
        return summarize(
            self.source, refine_shapes(self.source, self._sizes), self.keys, self.structure, self._sizes
        )

    def bytes(self):
        return byte_tree(self.source, self.keys, self.structure)


def answers(proto, folder, **dims):
    return Answers(opened(proto, folder), **dims)
