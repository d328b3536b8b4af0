"""The element types, named as in NumPy and ml_dtypes."""

_TABLE = (
    (1, "float32", 32),
    (2, "uint8", 8),
    (3, "int8", 8),
    (4, "uint16", 16),
    (5, "int16", 16),
    (6, "int32", 32),
    (7, "int64", 64),
    (8, "string", 0),
    (9, "bool", 8),
    (10, "float16", 16),
    (11, "float64", 64),
    (12, "uint32", 32),
    (13, "uint64", 64),
    (14, "complex64", 64),
    (15, "complex128", 128),
    (16, "bfloat16", 16),
    (17, "float8_e4m3fn", 8),
    (18, "float8_e4m3fnuz", 8),
    (19, "float8_e5m2", 8),
    (20, "float8_e5m2fnuz", 8),
    (21, "uint4", 4),
    (22, "int4", 4),
    (23, "float4_e2m1fn", 4),
    (24, "float8_e8m0fnu", 8),
    (25, "uint2", 2),
    (26, "int2", 2),
    (27, "float6_e2m3fn", 6),
    (28, "float6_e3m2fn", 6),
)

DTYPES = {number: name for number, name, _ in _TABLE}
"""The name of each element type, by its TensorProto.DataType number."""
DTYPE_NUMBERS = {name: number for number, name, _ in _TABLE}
BITS = {name: bits for _, name, bits in _TABLE if bits}
BITS |= {"uint1": 1, "uint3": 3, "uint6": 6, "normalfloat4": 4}  # ONNX lacks these.
ELEMENT_TYPE_ATTRIBUTES = frozenset(
    ("to", "dtype", "output_dtype", "output_datatype", "stash_type", "precision", "softmax_precision")
)
"""The attributes of standard operators that hold the number of an element type."""


def byte_size(dtype: str | None, count: int) -> int | None:
    """Return the packed size of `count` elements, or None for strings and unknown types."""
    bits = BITS.get(dtype or "")
    return None if bits is None else (count * bits + 7) // 8
