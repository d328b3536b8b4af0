"""Quantises a model with ONNX Runtime's quantisers, at their default settings."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from viewer.errors import ViewerError, install_command
from viewer.runtimes.onnxruntime import ONNX_RUNTIME

INT8_OPERATORS = ["Conv", "ConvTranspose", "Gemm", "MatMul"]


def to_int8(model: Path, output: Path, exclude: Collection[str], samples: Iterable[dict[str, Any]]) -> None:
    """Writes a QDQ model, whose activations are calibrated on the samples."""
    with _contained(output.parent):
        from onnxruntime.quantization import quantize_static

        remaining = iter(samples)
        quantize_static(
            model,
            output,
            SimpleNamespace(get_next=lambda: next(remaining, None)),
            op_types_to_quantize=INT8_OPERATORS,
            nodes_to_exclude=list(exclude),
            use_external_data_format=True,
        )


def to_int4(model: Path, output: Path, exclude: Collection[str]) -> None:
    """Writes a model in which each MatMul by a weight is a MatMulNBits."""
    with _contained(output.parent):
        if not find_spec("onnx_ir"):
            raise ViewerError(
                "missing_extra",
                f"ONNX Runtime's int4 quantiser needs onnx-ir. Install it: {install_command('onnx-ir')}",
            )
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantiser = MatMulNBitsQuantizer(str(model), nodes_to_exclude=list(exclude))
        quantiser.process()
        quantiser.model.save_model_to_file(str(output), use_external_data_format=True)


@contextmanager
def _contained(folder: Path) -> Iterator[None]:
    """Silences the quantiser, and keeps its temporary files in a folder that is removed after a kill."""
    ONNX_RUNTIME.import_library().set_default_logger_severity(4)
    before, tempfile.tempdir = tempfile.tempdir, str(folder)
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        tempfile.tempdir = before
        logging.disable(logging.NOTSET)
