"""Asking about tensors as the page does."""

import io
from functools import partial

import numpy as np

from tests.build import model, opened
from viewer.ir import Keys
from viewer.tensors.service import TensorService
from viewer.tensors.view import stored_view


class Asker:
    def __init__(self, source):
        self.desk = TensorService(partial(stored_view, source, Keys(source.model)), "1")

    def __call__(self, part="overview", key="v:w", **fields):
        while "progress" in (answer := self.desk.answer({"key": key, "part": part, **fields})):
            pass
        return answer

    def array(self, key="v:w", **fields):
        plan = self("download", key, **fields)
        data = b"".join(self.desk.piece({"key": key, **fields}, number) for number in range(plan["pieces"]))
        assert len(data) == plan["size"]
        return np.load(io.BytesIO(data))


def asker(folder, *tensors, nodes=(), **fields):
    return Asker(opened(model(list(nodes), "x", "x", tensors, **fields), folder))
