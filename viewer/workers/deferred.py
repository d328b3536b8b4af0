"""Defers the parts of `import onnx` that the first picture does not need, especially NumPy.

A deferred module is imported empty, and runs its code when an attribute is first read. If a release of onnx
uses such a module at once, or lacks it, the start is only slower. Use this only in workers: it changes the
whole process, and is not thread-safe.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from viewer.stand_ins import standing_in

_DEFERRED = frozenset(
    {
        "google.protobuf.internal.python_message",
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
            if name == "__path__":  # Every `from` import reads this, to detect a package.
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
        with standing_in({}):
            import onnx  # noqa: F401
    finally:
        sys.meta_path.remove(_Finder)
