"""Models in the formats other than ONNX. `python -m bench.formats TARGET [SOURCE]` writes one."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from bench.models import real_model
from bench.tools import ROOT

MODELS = ("minilm.ort", "minilm.xml", "residual.tflite")
_BLOCKS, _CHANNELS = 50, 128


def converted_model(name: str, cache: Path, llamas: Path, given: Path | None) -> Path:
    """Take the model from the folder `given`, or else make it once, in another process."""
    if given and (given / name).exists():
        return (given / name).resolve()
    path = cache / "models" / name / name
    if not path.exists():
        source = [] if path.suffix == ".tflite" else [real_model(path.stem, cache, llamas)]
        shutil.rmtree(path.parent, ignore_errors=True)
        (partial := path.parent.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "bench.formats", partial / name, *source]
        if subprocess.run(list(map(str, command)), cwd=ROOT, check=False).returncode:
            raise OSError("it could not be made")
        partial.replace(path.parent)
    return path


def convert(source: Path, target: Path) -> None:
    """Convert an ONNX model to .ort or to OpenVINO IR, as the target's suffix says."""
    from viewer.runtimes.onnxruntime import ONNX_RUNTIME
    from viewer.runtimes.openvino import OPENVINO

    if target.suffix == ".ort":
        ONNX_RUNTIME.session(str(source), optimise=True, optimized_model_filepath=str(target))
    else:
        openvino = OPENVINO.import_library()
        openvino.save_model(openvino.Core().read_model(source), target)


def residual_tflite(blocks: int, channels: int) -> bytes:
    """Build a chain of int8 blocks, each a CONV_2D and an ADD. No converter does this without TensorFlow."""
    import flatbuffers
    import numpy as np
    import tflite

    builder = flatbuffers.Builder()

    def table(kind: str, **fields: Any) -> int:
        getattr(tflite, f"{kind}Start")(builder)
        for field, value in fields.items():
            getattr(tflite, f"{kind}Add{field}")(builder, value)
        return int(builder.EndObject())

    def tables(offsets: list[int]) -> int:
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    def numbers(values: Any, dtype: str = "int32") -> int:
        return int(builder.CreateNumpyVector(np.asarray(values, dtype)))

    buffers, tensors, operators = [table("Buffer")], list[int](), list[int]()

    def tensor(name: str, shape: list[int], dtype: str = "int8", is_stored: bool = False) -> int:
        if is_stored:
            buffers.append(table("Buffer", Data=numbers(np.ones(shape, dtype).ravel().view("u1"), "u1")))
        scale = table("QuantizationParameters", Scale=numbers([0.5], "f4"), ZeroPoint=numbers([0], "i8"))
        fields = {"Name": builder.CreateString(name), "Shape": numbers(shape), "Quantization": scale}
        kind = getattr(tflite.TensorType, dtype.upper())
        tensors.append(table("Tensor", Type=kind, Buffer=(len(buffers) - 1) * is_stored, **fields))
        return len(tensors) - 1

    def operator(code: int, kind: str, inputs: list[int], name: str, **options: int) -> int:
        output = tensor(name, image)
        fields = {"Inputs": numbers(inputs), "Outputs": numbers([output])}
        fields |= {"BuiltinOptionsType": getattr(tflite.BuiltinOptions, kind)}
        operators.append(table("Operator", OpcodeIndex=code, BuiltinOptions=table(kind, **options), **fields))
        return output

    image = [1, 14, 14, channels]
    x = tensor("image", image)
    for block in (f"block{number}" for number in range(blocks)):
        weight = tensor(f"{block}/conv/weight", [channels, 3, 3, channels], is_stored=True)
        bias = tensor(f"{block}/conv/bias", [channels], "int32", is_stored=True)
        y = operator(0, "Conv2DOptions", [x, weight, bias], f"{block}/conv", StrideW=1, StrideH=1)
        x = operator(1, "AddOptions", [x, y], f"{block}/add", FusedActivationFunction=1)
    ports = {"Inputs": numbers([0]), "Outputs": numbers([x])}
    graph = table("SubGraph", Tensors=tables(tensors), Operators=tables(operators), **ports)
    codes = [
        table("OperatorCode", DeprecatedBuiltinCode=code, BuiltinCode=code)
        for code in (tflite.BuiltinOperator.CONV_2D, tflite.BuiltinOperator.ADD)
    ]
    parts = {"OperatorCodes": tables(codes), "Subgraphs": tables([graph]), "Buffers": tables(buffers)}
    builder.Finish(table("Model", Version=3, **parts), b"TFL3")
    return bytes(builder.Output())


if __name__ == "__main__":
    target, *sources = map(Path, sys.argv[1:])
    if sources:
        convert(sources[0], target)
    else:
        target.write_bytes(residual_tflite(_BLOCKS, _CHANNELS))
