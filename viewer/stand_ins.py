"""Lets a library be imported without the modules that it names at once, but that viewer does not use.

The library gets a stand-in, which imports the real module when it is used. So if a release of the library
uses the module at once, the start is only slower. Use this only in a process of our own, and while no other
thread imports anything.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name == "__path__":  # Every `from` import reads this, to detect a package.
            raise AttributeError(name)
        return getattr(_real(self.__name__), name)


def _real(name: str) -> ModuleType:
    if isinstance(sys.modules.get(name), _StandIn):
        del sys.modules[name]
    return import_module(name)


def _function(module: str, name: str) -> Callable[..., object]:
    return lambda *arguments, **keywords: getattr(_real(module), name)(*arguments, **keywords)


def _version(package: str) -> str:
    """Read a package's version from the name of its metadata folder, which lies beside the package."""
    with suppress(KeyError, AttributeError, OSError):
        folder = os.path.dirname(sys.modules[package].__path__[0])  # noqa: PTH120
        names = [name for name in os.listdir(folder) if name.startswith(f"{package}-")]  # noqa: PTH208
        if len(names) == 1 and names[0].endswith(".dist-info"):
            return names[0].removeprefix(f"{package}-").removesuffix(".dist-info")
    return str(_real("importlib.metadata").version(package))


@contextmanager
def standing_in(functions: Mapping[str, tuple[str, ...]]) -> Iterator[None]:
    """Stand in for these modules, whose listed functions may be imported by name.

    `importlib.metadata` always has a stand-in. It is slow, and libraries import it for their `__version__`.
    """
    wanted: dict[str, Mapping[str, object]] = {"importlib.metadata": {"version": _version}}
    wanted |= {
        module: {name: _function(module, name) for name in names} for module, names in functions.items()
    }
    stand_ins = {name: _StandIn(name) for name in wanted if name not in sys.modules}
    for name, stand_in in stand_ins.items():
        vars(stand_in).update(wanted[name])
        sys.modules[name] = stand_in
        parent, _, child = name.rpartition(".")
        if parent in sys.modules:
            setattr(sys.modules[parent], child, stand_in)
    try:
        yield
    finally:
        for name, stand_in in stand_ins.items():
            for function in wanted[name]:
                delattr(stand_in, function)
            if sys.modules.get(name) is stand_in:
                del sys.modules[name]
