"""The measured peak memory."""

import mmap
import threading

import numpy as np
import pytest

from viewer.profile import memory

MEGABYTE = 10**6


@pytest.mark.parametrize("is_sampled", [False, True])
def test_a_peak_that_has_passed_is_reported_for_its_own_stage(monkeypatch, is_sampled):
    if is_sampled:
        monkeypatch.setattr(memory, "_reset_recorded_peak", lambda: False)

    def hold(size):
        # An ordinary array could reuse memory that earlier tests freed, and that is still resident.
        block = np.frombuffer(mmap.mmap(-1, size), np.uint8)
        block[:] = 1
        for _ in range(1000):
            if watch._is_recorded or watch._highest >= start + 0.9 * block.nbytes:
                break
            threading.Event().wait(0.01)

    np.ones(300 * MEGABYTE, np.uint8)  # An earlier peak is not the model's.
    with memory.MemoryWatch() as watch:
        watch.start()
        start = watch.measured.baseline_bytes
        hold(150 * MEGABYTE)
        watch.mark_loaded()
        hold(60 * MEGABYTE)
        watch.stop()
    found = watch.measured
    above = [
        each - start for each in (found.measured_peak_bytes, found.loaded_bytes, found.running_peak_bytes)
    ]
    assert above == pytest.approx([150 * MEGABYTE, 0, 60 * MEGABYTE], abs=20 * MEGABYTE)
