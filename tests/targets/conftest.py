from contextlib import ExitStack, closing
from functools import cache

import pytest

from viewer.ir.sizes import Sizes
from viewer.runtimes.loader import Loader
from viewer.shapes import refine_shapes
from viewer.targets import judge, target_from_toml, target_named


@pytest.fixture(scope="module")
def judged():
    """Judges a Source, with one process for each runtime."""
    with ExitStack() as stack:
        loader = cache(lambda name: stack.enter_context(closing(Loader(name, 600))))

        def judged(source, target="onnxruntime"):
            chosen = target_from_toml(target) if " = " in target else target_named(target)
            shared = loader(target) if target in ("onnxruntime", "openvino") else None
            return judge(source, refine_shapes(source, Sizes()), chosen, loader=shared)

        yield judged
