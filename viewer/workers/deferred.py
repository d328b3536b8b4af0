"""Puts off the parts of `import onnx` that a first picture does not need, NumPy above all.

Such a module is imported as an empty shell, which runs its code when first asked for a name. So a
release of onnx that uses one at once, or has none of that name, is only slower. For workers only:
it changes the whole process, and is not safe between threads.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_DEFERRED = frozenset(
    {
        "google.protobuf.json_format",
        "google.protobuf.text_format",
        "onnx.compose",
        "onnx.gen_proto",
        "onnx.helper",
        "onnx.numpy_helper",
        "onnx.utils",
    }
)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        names = vars(module)

        def fill(name: str) -> object:
            if name == "__path__":  # Every `from` import asks, to learn whether this is a package.
                raise AttributeError(name)
            del names["__getattr__"]
            try:
                SourceFileLoader.exec_module(self, module)
            except BaseException:
                names["__getattr__"] = fill
                raise
            return getattr(module, name)

        names["__getattr__"] = fill


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: ModuleType | None = None, /) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _DEFERRED else None
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.origin)
        return spec


def import_onnx() -> None:
    sys.meta_path.insert(0, _Finder)
    try:
        import onnx  # noqa: F401
    finally:
        sys.meta_path.remove(_Finder)
