"""Check which element types the installed onnx supports. Our own parser also supports newer ones."""

from __future__ import annotations

import onnx

from viewer.errors import ViewerError, install_command
from viewer.ir.dtypes import DTYPE_NUMBERS


def onnx_knows(dtype: str) -> bool:
    return DTYPE_NUMBERS.get(dtype) in onnx.TensorProto.DataType.values()


def require_dtype(dtype: str) -> None:
    """Raise an error that says how to upgrade, if the installed onnx does not support the element type."""
    if not onnx_knows(dtype):
        raise ViewerError(
            "missing_extra",
            f"The model uses {dtype}, which onnx {onnx.__version__} lacks. "
            f"Upgrade it: {install_command('--upgrade onnx')}",
        )
