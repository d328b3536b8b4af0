"""Writes values to an .npz file as they come."""

from __future__ import annotations

import zipfile
from typing import Any

import numpy as np

from viewer.analysis.run.arrays import dtype_of, widened


def add_to_npz(archive: zipfile.ZipFile, name: str, result: Any) -> None:
    """A sequence's items are `name.0`, `name.1`; a map is `name.keys` and `name.values`."""
    if isinstance(result, list):
        for position, item in enumerate(result):
            add_to_npz(archive, f"{name}.{position}", item)
    elif isinstance(result, dict):
        add_to_npz(archive, f"{name}.keys", np.array(list(result)))
        add_to_npz(archive, f"{name}.values", np.array(list(result.values())))
    elif isinstance(result, np.ndarray):
        array = result.astype(str) if dtype_of(result) == "string" else widened(result)
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, array, allow_pickle=False)
