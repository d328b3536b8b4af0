"""Measures the memory of this process while it loads and runs a model, and sets the estimate beside it."""

from __future__ import annotations

import re
import threading
from contextlib import suppress
from pathlib import Path
from types import TracebackType

import psutil
from msgspec.structs import replace

from viewer.cost.run import run_cost
from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.profile.report import Memory
from viewer.shapes import refine_shapes
from viewer.tensors.weights import weights

_SAMPLE_SECONDS = 0.005


class MemoryWatch:
    """Linux records the peak itself. Elsewhere a thread takes samples, which can miss a short peak."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._stopped = threading.Event()
        self._is_recorded = False
        self._highest = 0
        self.measured = Memory(0, 0, 0, 0)

    def __enter__(self) -> MemoryWatch:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._stopped.set()

    def start(self) -> None:
        self.measured.baseline_bytes = self._restart()
        if not self._is_recorded:
            threading.Thread(target=self._sample, daemon=True).start()

    def mark_loaded(self) -> None:
        self.measured.measured_peak_bytes = self._peak()
        self.measured.loaded_bytes = self._restart()

    def stop(self) -> None:
        self._stopped.set()
        self.measured.running_peak_bytes = self._peak()
        self.measured.measured_peak_bytes = max(
            self.measured.measured_peak_bytes, self.measured.running_peak_bytes
        )

    def _restart(self) -> int:
        """Forget the peak so far, and return the resident memory."""
        self._is_recorded = _reset_recorded_peak()
        self._highest = self._process.memory_info().rss
        return self._highest

    def _peak(self) -> int:
        return max(
            self._highest, self._process.memory_info().rss, _recorded_peak() if self._is_recorded else 0
        )

    def _sample(self) -> None:
        while not self._stopped.wait(_SAMPLE_SECONDS):
            resident = self._process.memory_info().rss
            self._highest = max(self._highest, resident)


def _reset_recorded_peak() -> bool:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # See proc(5): this resets VmHWM.
        return _recorded_peak() > 0
    return False


def _recorded_peak() -> int:
    found = re.search(rb"^VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes(), re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


def with_estimate(measured: Memory, source: Source, sizes: Sizes) -> Memory:
    stored = sum(weight.nbytes or 0 for weight in weights(source.model))
    peak = run_cost(source, refine_shapes(source, sizes)).peak.value
    estimate = None if peak is None else stored + peak
    return replace(measured, estimated_bytes=estimate, weight_bytes=stored, peak_activation_bytes=peak)
