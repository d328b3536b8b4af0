"""The interface that each runtime's adapter implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from viewer.errors import ViewerError, install_command

LoadedModel = Callable[[dict[str, Any]], object]
"""Runs a model on inputs that are given by name."""


class Kernel(NamedTuple):
    """A runtime's implementation of an operator, for a range of opset versions."""

    domain: str
    op_type: str
    first: int
    last: int
    types: dict[str, list[str]]


class Runtime(ABC):
    """An adapter for one inference library. Importing an adapter must not import its library."""

    name: str
    """The name of the library's module, which is also the name of its package, our extra and the target."""
    title: str
    without_optimising = ""
    """Tells a user how to turn the graph optimisations off. It is empty if `load` cannot skip them."""
    checks_unused_data = False
    """Whether even an unused initializer's data file must be inside the model's folder."""

    @abstractmethod
    def load(self, path: str, optimise: bool) -> LoadedModel:
        """Loads a model for the CPU. Raises the library's own exception if it refuses the model."""

    def kernels(self) -> list[Kernel]:
        """Lists the CPU kernels, if the library can. They are used only to explain a refusal."""
        return []

    def refused_operators(self, message: str) -> dict[str, str | None]:
        """Reads the operators that a refusal names, without importing the library.

        An operator that the library lacks maps to None. Any other maps to the reason why some of its nodes
        failed, and `unconverted_outputs` tells which.
        """
        return {}

    def unconverted_outputs(self, path: str) -> list[str]:
        """Names the outputs of the nodes that made a load fail, if the library can."""
        return []

    def version(self) -> str:
        return str(self.import_library().__version__).partition("-")[0]

    def is_installed(self) -> bool:
        return find_spec(self.name) is not None

    def require(self) -> None:
        if not self.is_installed():
            message = f"This needs {self.title}. Install it: {install_command(self.name)}"
            raise ViewerError("missing_extra", message)

    def import_library(self) -> Any:
        """Imports the library. An adapter extends this method to turn the library's telemetry off."""
        self.require()
        try:
            return import_module(self.name)
        except (ImportError, OSError) as error:
            raise ViewerError(
                "missing_extra",
                f"{self.title} is installed, but cannot be imported ({error}). "
                f"Install it again: {install_command('--force-reinstall ' + self.name)}",
            ) from None
