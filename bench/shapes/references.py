"""The answers from outside our code. They are slow to get, so they are kept on disk."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import msgspec

from bench.shapes.child import Child, ChildError
from bench.shapes.feeds import Pairs
from bench.shapes.libraries import LIBRARIES, as_declared
from bench.shapes.operator_cases import write_cases
from bench.shapes.records import Claims, Run, Truth
from bench.shapes.runtime import observe

T = TypeVar("T")


class References:
    def __init__(self, cache: Path, child: Child, *, fresh: bool = False) -> None:
        self._cache = cache
        self._child = child
        self._fresh = fresh

    def truth(self, path: Path, name: str, sizes: Pairs = ()) -> Truth:
        def work() -> Truth:
            try:
                return self._child.call(observe, path, name, sizes)
            except ChildError as error:
                return Truth(problem=str(error))

        return self._kept(self._file("onnxruntime", path, str(sizes or "")), Truth, work)

    def library(self, library: str, path: Path) -> Claims:
        """A library that raises has said nothing."""

        def work() -> Claims:
            try:
                return self._child.call(LIBRARIES[library], path) | self._child.call(as_declared, path)
            except ChildError:
                return {}

        return self._kept(self._file(library, path), Claims, work)

    def operator_cases(self) -> dict[Path, Run]:
        folder = self._cache / f"operator-cases-{version('onnx')}"
        runs = self._kept(folder / "expected.json", dict[str, Run], lambda: write_cases(folder))
        return {folder / name: run for name, run in runs.items()}

    def _file(self, package: str, path: Path, variant: str = "") -> Path:
        status = path.stat()
        key = hashlib.sha256(f"{path.resolve()} {status.st_size} {status.st_mtime_ns}{variant}".encode())
        return self._cache / f"{package}-{version(package)}" / f"{path.stem}-{key.hexdigest()[:12]}.json"

    def _kept(self, file: Path, form: type[T], work: Callable[[], T]) -> T:
        if file.exists() and not self._fresh:
            return msgspec.json.decode(file.read_bytes(), type=form)
        result = work()
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(result))
        partial.replace(file)
        return result
