"""The element types that the installed onnx knows. The reader itself knows newer ones too."""

from __future__ import annotations

import onnx

from viewer.errors import ViewerError, install_command
from viewer.ir.dtypes import DTYPE_NUMBERS


def onnx_knows(dtype: str) -> bool:
    return DTYPE_NUMBERS.get(dtype) in onnx.TensorProto.DataType.values()


def require_dtype(dtype: str) -> None:
    """Refuse work that would hand onnx a type that it lacks."""
    if not onnx_knows(dtype):
        raise ViewerError(
            "missing_extra",
            f"The model uses {dtype}, which onnx {onnx.__version__} lacks. "
            f"Upgrade it: {install_command('--upgrade onnx')}",
        )
