"""What each of the two libraries says alone, given the file as it is."""

import logging
from pathlib import Path

import onnx

from bench.shapes.records import Claim, Claims, Dim
from bench.shapes.runtime import dtype_name, load

LARGEST_KEPT = 1024


def by_onnx(path: Path) -> Claims:
    return _claims(onnx.shape_inference.infer_shapes(_without_weights(path), data_prop=True).graph)


def by_onnx_shape_inference(path: Path) -> Claims:
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    logging.disable(logging.CRITICAL)
    model = onnx_ir.from_proto(_without_weights(path))
    infer_symbolic_shapes(model)
    return _claims(onnx_ir.to_proto(model).graph)


def as_declared(path: Path) -> Claims:
    """The inputs. A name that a library makes up for an unnamed dim tells a reader nothing."""
    return {value.name: claim for value in load(path).graph.input if (claim := _claim(value.type))}


LIBRARIES = {"onnx": by_onnx, "onnx-shape-inference": by_onnx_shape_inference}


def _without_weights(path: Path) -> onnx.ModelProto:
    """Both libraries do best when a weight is an input: neither then looks for its file."""
    model = load(path)
    graph = model.graph
    inputs = {value.name for value in graph.input}
    for position in reversed(range(len(graph.initializer))):
        tensor = graph.initializer[position]
        if tensor.data_location == tensor.EXTERNAL or tensor.ByteSize() > 8 * LARGEST_KEPT + 1024:
            if tensor.name not in inputs:
                graph.input.append(
                    onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
                )
            del graph.initializer[position]
    return model


def _claims(graph: onnx.GraphProto) -> Claims:
    values = (*graph.output, *graph.value_info, *graph.input)
    return {value.name: claim for value in values if (claim := _claim(value.type))}


def _claim(held: onnx.TypeProto) -> Claim | None:
    match held.WhichOneof("value"):
        case "tensor_type":
            tensor = held.tensor_type
            shape = [_dim(dim) for dim in tensor.shape.dim] if tensor.HasField("shape") else None
            return Claim("tensor", dtype_name(tensor.elem_type), shape)
        case "optional_type":
            return _claim(held.optional_type.elem_type)
        case "sequence_type":
            element = _claim(held.sequence_type.elem_type) or Claim("tensor")
            return Claim("sequence", element.dtype, element.shape)
        case "map_type":
            return Claim("map")
    return None


def _dim(dim: onnx.TensorShapeProto.Dimension) -> Dim:
    return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
