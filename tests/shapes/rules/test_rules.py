"""Each rule for another domain, against a run of that one node in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper

from bench.shapes import ours, runtime
from bench.shapes.records import Run
from viewer.formats.onnx import read
from viewer.shapes import refine_shapes

SIZES = [{"b": 2, "s": 5, "p": 3, "h": 9, "w": 12}, {"b": 3, "s": 1, "p": 7, "h": 14, "w": 7}]
MS, ML = "com.microsoft", "ai.onnx.ml"


def fed(*dims, dtype="float32"):
    return dtype, dims


def ones(*dims, dtype="float32"):
    return np.ones(dims, dtype)


def u8(*dims):
    return fed(*dims, dtype="uint8")


def i32(value):
    return np.array(value, "int32")


def case(domain, op_type, *inputs, outputs=1, unknown=0, **attributes):
    """`unknown` is how many outputs have a size that depends on the data."""
    return pytest.param(domain, op_type, inputs, outputs, unknown, attributes, id=op_type)


X = fed("b", "s", 8)
IMAGE = fed("b", 3, "h", "w")
IDS = fed("b", "s", dtype="int32")
ONE, ZERO = ones(), np.zeros((), "uint8")
Q = (ONE, ZERO)
CACHE = fed("b", 2, "p", 4)
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 1, 1]}
ROWS = fed("b", 2)
TREE = {
    **{f"nodes_{name}": [0] for name in ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")},
    "nodes_modes": ["LEAF"],
    "nodes_values": [0.0],
}


def leaves(prefix):
    return {f"{prefix}_{name}": [0] for name in ("treeids", "nodeids", "ids")} | {f"{prefix}_weights": [1.0]}


def svm(classes, **more):
    pairs = classes * (classes - 1) // 2
    return {
        "classlabels_ints": list(range(classes)),
        "vectors_per_class": [1] * classes,
        "support_vectors": [1.0] * 2 * classes,
        "coefficients": [1.0] * classes * (classes - 1),
        "rho": [0.0] * pairs,
        "kernel_params": [1.0, 0.0, 1.0],
        "outputs": 2,
    } | more


def grouped(query, key, past, total, **more):
    """Three new tokens after two cached ones."""
    inputs = (fed(1, 3, query), key, key, past, past, i32([4]), i32(total))
    return case(MS, "GroupQueryAttention", *inputs, num_heads=4, kv_num_heads=2, **{"outputs": 3} | more)


CASES = [
    case("", "LayerNormalization", X, ones(8), ones(8), outputs=3),
    case(
        MS,
        "LinearAttention",
        X,
        fed("b", "s", 4),
        fed("b", "s", 6),
        outputs=2,
        q_num_heads=4,
        kv_num_heads=2,
        update_rule="linear",
    ),
    *(case(MS, op_type, X) for op_type in ("Gelu", "FastGelu", "QuickGelu", "Trilu")),
    *(
        case("", op_type, X, alpha=1.0, beta=1.0)
        for op_type in ("Affine", "ScaledTanh", "ParametricSoftplus")
    ),
    case("", "Scale", X, scale=2.0),
    case("", "ImageScaler", IMAGE, scale=2.0, bias=[0.0] * 3),
    case("", "Crop", IMAGE, border=[1, 2, 0, 3]),
    case("", "Crop", IMAGE, border=[1, 2, 0, 0], scale=[3, 4]),
    case("", "SimplifiedLayerNormalization", X, ones(8), outputs=2),
    case("", "SimplifiedLayerNormalization", fed("b", 3, 8), ones(3, 8), outputs=2, axis=1),
    case(MS, "BiasGelu", X, ones(8)),
    case(MS, "Inverse", fed("b", 1, 1)),
    case(MS, "GatedRMSNorm", X, ones(8), X),
    case(MS, "SkipLayerNormalization", X, X, ones(8), ones(8), outputs=4),
    case(MS, "SkipSimplifiedLayerNormalization", X, fed("s", 8), ones(8), outputs=4),
    case(
        MS,
        "EmbedLayerNormalization",
        IDS,
        IDS,
        ones(9, 8),
        ones(16, 8),
        ones(2, 8),
        ones(8),
        ones(8),
        IDS,
        outputs=3,
    ),
    case(MS, "RotaryEmbedding", X, fed("b", "s", dtype="int64"), ones(16, 2), ones(16, 2)),
    case(
        MS,
        "MoE",
        X,
        fed("b*s", 2),
        ones(2, 16, 8),
        None,
        ones(2, 8, 8),
        k=1,
        activation_type="swiglu",
        swiglu_fusion=1,
    ),
    case(MS, "Attention", X, ones(8, 12), ones(12), num_heads=2),
    case(MS, "Attention", X, ones(8, 14), ones(14), num_heads=2, qkv_hidden_sizes=[4, 4, 6]),
    case(MS, "Attention", X, ones(8, 24), ones(24), None, fed(2, "b", 2, "p", 4), num_heads=2, outputs=2),
    case(MS, "Attention", X, ones(8, 24), ones(24), num_heads=2, outputs=2),
    case(
        MS,
        "QAttention",
        u8("b", "s", 8),
        ones(8, 24, dtype="uint8"),
        ones(24),
        ONE,
        ONE,
        None,
        ZERO,
        ZERO,
        fed(2, "b", 2, "p", 4),
        num_heads=2,
        outputs=2,
    ),
    case(MS, "MultiHeadAttention", X, fed("b", "p", 8), fed("b", "p", 6), num_heads=2, outputs=3),
    case(MS, "MultiHeadAttention", X, CACHE, CACHE, num_heads=2),
    case(MS, "MultiHeadAttention", X, X, X, None, None, None, CACHE, CACHE, num_heads=2, outputs=3),
    grouped(32, fed(1, 3, 16), fed(1, 2, 2, 8), 5),
    grouped(32, fed(1, 3, 16), fed(1, 2, 11, 8), 5),
    grouped(64, None, fed(1, 2, 2, 8), 5),
    grouped(32, fed(1, 3, 16), fed(1, 2, 11, 8), 5, outputs=4, qk_output=1),
    case(MS, "FusedMatMul", fed("b", 8, "s"), fed("p", 8), transA=1, transB=1),
    case(MS, "FusedMatMul", fed("s", "b", 3, 8), fed(8, "b", 3, "p"), transBatchA=1, transBatchB=1),
    case(MS, "FusedMatMul", fed(8, "b", "s"), fed(8, "b", "p"), transA=1, transBatchA=1, transBatchB=1),
    case(MS, "TransposeMatMul", X, fed(8), transB=1),
    case(MS, "FusedGemm", fed("b", 8), ones(5, 8), ones(5), transB=1, activation="Relu"),
    case(MS, "FusedConv", IMAGE, ones(4, 3, 3, 2), activation="Relu", **WINDOW),
    case(MS, "NhwcMaxPool", u8("b", "h", "w", 3), **WINDOW),
    case(MS, "GridSample", IMAGE, fed("b", "s", "p", 2)),
    case(MS, "GatherND", X, np.zeros((4, 2), "int64")),
    case(MS, "Range", i32(2), i32(9)),
    case(MS, "ExpandDims", X, i32(-2)),
    case(MS, "CDist", fed("s", 8), fed("p", 8), metric="euclidean"),
    case(MS, "CropAndResize", IMAGE, fed("s", 4), fed("s", dtype="int32"), i32([2, 3])),
    case(MS, "UnfoldTensor", IMAGE, dim=2, size=3, step=2),
    case(MS, "Unique", fed("s"), outputs=3, unknown=2),
    case(MS, "MurmurHash3", IDS, positive=0),
    case(MS, "NGramRepeatBlock", fed("b", "s", dtype="int64"), fed("b", 9), ngram_size=2),
    case(
        MS,
        "Tokenizer",
        fed("b", dtype="object"),
        mark=0,
        mincharnum=1,
        pad_value="#",
        separators=[" "],
        unknown=1,
    ),
    case(MS, "QuantizeLinear", X, ONE, np.zeros((), "int16")),
    case(MS, "DequantizeLinear", u8("b", "s"), *Q),
    *(case(MS, op_type, u8("b", "s"), *Q, *Q) for op_type in ("QLinearSigmoid", "QLinearLeakyRelu")),
    case(MS, "QLinearSoftmax", u8("b", 8), *Q, *Q, opset=13),
    *(case(MS, op_type, u8("b", 1, 4), *Q, u8("s", 1), *Q, *Q) for op_type in ("QLinearAdd", "QLinearMul")),
    case(MS, "QLinearWhere", fed("b", 1, dtype="bool"), u8(1, "s"), *Q, u8(1), *Q, *Q),
    case(MS, "QLinearConcat", *Q, u8("b", "s"), *Q, u8("b", "p"), *Q, axis=-1),
    case(MS, "QLinearAveragePool", u8("b", 3, "h", "w"), *Q, *Q, **WINDOW),
    case(MS, "QLinearAveragePool", u8("b", "h", "w", 3), *Q, *Q, channels_last=1, **WINDOW),
    case(MS, "QLinearGlobalAveragePool", u8("b", "h", "w", 3), *Q, *Q, channels_last=1),
    case(
        MS,
        "QLinearConv",
        u8("b", "h", "w", 3),
        *Q,
        ones(4, 3, 3, 2, dtype="uint8"),
        *Q,
        *Q,
        channels_last=1,
        **WINDOW,
    ),
    case(MS, "QGemm", u8("b", 8), *Q, ones(5, 8, dtype="uint8"), *Q, transB=1),
    case(MS, "QGemm", u8("b", 8), *Q, ones(8, 5, dtype="uint8"), *Q, None, *Q),
    case(MS, "DynamicQuantizeMatMul", X, ones(8, 5, dtype="uint8"), *Q),
    case(MS, "MatMulIntegerToFloat", u8("b", "s", 8), ones(8, 5, dtype="uint8"), ONE, ONE),
    case(MS, "MatMulInteger16", fed("b", 8, dtype="int16"), ones(8, 5, dtype="int16")),
    case(
        MS,
        "MatMulNBits",
        fed("b", "s", 32),
        ones(6, 2, 8, dtype="uint8"),
        ones(6, 2),
        K=32,
        N=6,
        bits=4,
        block_size=16,
    ),
    case(
        MS,
        "MatMulBnb4",
        fed("b", 32),
        ones(96, dtype="uint8"),
        ones(12),
        K=32,
        N=6,
        block_size=16,
        quant_type=1,
    ),
    case(MS, "GatherBlockQuantized", ones(9, 16, dtype="uint8"), IDS, ones(9, 2), block_size=16),
    case(
        MS,
        "DynamicQuantizeLSTM",
        X,
        ones(1, 8, 12, dtype="uint8"),
        ones(1, 3, 12, dtype="uint8"),
        *[None] * 5,
        *[ones(1), np.zeros(1, "uint8")] * 2,
        hidden_size=3,
        outputs=3,
    ),
    case(ML, "Binarizer", ROWS),
    case(ML, "Imputer", ROWS, imputed_value_floats=[0.0]),
    case(ML, "Scaler", fed("b", 2, dtype="int64"), offset=[0.0], scale=[1.0]),
    case(ML, "Normalizer", fed("b", 2, dtype="float64"), norm="L1"),
    *(case(ML, "LinearRegressor", x, coefficients=[1.0] * 6, targets=3) for x in (ROWS, fed(2))),
    case(ML, "SVMRegressor", ROWS, coefficients=[1.0] * 2, rho=[0.0], kernel_params=[1.0, 0.0, 1.0]),
    case(ML, "TreeEnsembleRegressor", ROWS, n_targets=3, **TREE, **leaves("target")),
    case(
        ML,
        "TreeEnsembleClassifier",
        ROWS,
        classlabels_strings=["a", "b"],
        outputs=2,
        **TREE,
        **leaves("class"),
    ),
    case(
        ML, "TreeEnsembleClassifier", ROWS, classlabels_int64s=[1, 2, 3], outputs=2, **TREE, **leaves("class")
    ),
    case(
        ML,
        "LinearClassifier",
        ROWS,
        classlabels_ints=[0, 1],
        coefficients=[1.0] * 2,
        intercepts=[0.0],
        outputs=2,
    ),
    case(
        ML,
        "LinearClassifier",
        ROWS,
        classlabels_strings=list("abc"),
        coefficients=[1.0] * 6,
        intercepts=[0.0] * 3,
        outputs=2,
    ),
    case(ML, "SVMClassifier", ROWS, **svm(2)),
    case(ML, "SVMClassifier", ROWS, **svm(4)),
    case(ML, "SVMClassifier", ROWS, **svm(4, prob_a=[1.0] * 6, prob_b=[1.0] * 6)),
    *(case(ML, "ArrayFeatureExtractor", x, fed("p", 2, dtype="int64")) for x in (X, fed(8))),
    case(ML, "FeatureVectorizer", ROWS, fed("b", 3), inputdimensions=[2, 3]),
    case(ML, "DictVectorizer", {1: 1.0}, int64_vocabulary=[1, 2, 3]),
    case(ML, "CastMap", {1: 1.0}, cast_to="TO_INT64", map_form="SPARSE", max_map=4),
    case(ML, "CastMap", {1: 1.0}),
    case(ML, "OneHotEncoder", fed("b", 1, dtype="int64"), cats_int64s=[0, 1, 2]),
    case(ML, "CategoryMapper", fed("b", dtype="int64"), cats_int64s=[1], cats_strings=["a"]),
    case(ML, "LabelEncoder", fed("b", dtype="int64"), keys_int64s=[1], values_floats=[2.0]),
    case(ML, "ZipMap", ROWS, classlabels_strings=["a", "b"]),
]


def one_node(domain, op_type, inputs, outputs, attributes):
    names = ["" if given is None else f"x{slot}" for slot, given in enumerate(inputs)]
    results = [f"y{slot}" for slot in range(outputs)]
    node = helper.make_node(op_type, names, results, domain=domain, **attributes)
    graph = helper.make_graph([node], "g", [], [onnx.ValueInfoProto(name=name) for name in results])
    for name, given in zip(names, inputs, strict=True):
        if isinstance(given, np.ndarray):
            graph.initializer.append(onnx.numpy_helper.from_array(given, name))
        elif isinstance(given, dict):
            held = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
            graph.input.add(name=name, type=helper.make_map_type_proto(onnx.TensorProto.INT64, held))
        elif given:
            number = helper.np_dtype_to_tensor_dtype(np.dtype(given[0]))
            graph.input.append(helper.make_tensor_value_info(name, number, given[1]))
    # The experimental operators of the standard domain were withdrawn in opset 10.
    opsets = [helper.make_opsetid(*pair) for pair in (("", 9), (MS, 1), (ML, 3))]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def run(model, inputs, sizes, folder):
    sizes = sizes | {"b*s": sizes["b"] * sizes["s"]}
    feed = {f"x{slot}": given for slot, given in enumerate(inputs) if isinstance(given, dict)}
    shapes = {}
    for slot, given in enumerate(inputs):
        if isinstance(given, tuple):
            shapes[f"x{slot}"] = shape = [sizes.get(dim, dim) for dim in given[1]]
            feed[f"x{slot}"] = np.full(shape, "a b" if given[0] == "object" else 1, given[0])
    return Run(shapes, runtime.run(runtime.start(model, folder), feed))


@pytest.mark.parametrize(("domain", "op_type", "inputs", "outputs", "unknown", "attributes"), CASES)
def test_a_rule_gives_what_the_runtime_does(tmp_path, domain, op_type, inputs, outputs, unknown, attributes):
    model = one_node(domain, op_type, inputs, outputs, attributes)
    onnx.save(model, tmp_path / "m.onnx")
    scores = ours.score(tmp_path / "m.onnx", [run(model, inputs, sizes, tmp_path) for sizes in SIZES])
    for score in scores.given, scores.formulas:
        assert score.values
        assert score.wrong == {}
        assert len(score.incomplete) == unknown, score.incomplete


@pytest.mark.parametrize(
    ("op_type", "inputs", "attributes"),
    [
        ("MatMulNBits", [X, ones(6, 2, 8, dtype="uint8"), ones(6, 2)], {"K": 32, "N": 6, "block_size": 16}),
        ("Attention", [ROWS, ones(8, 12), ones(12)], {"num_heads": 2}),
    ],
)
def test_operands_that_the_runtime_refuses_are_a_failure(tmp_path, op_type, inputs, attributes):
    model = one_node(MS, op_type, inputs, 1, attributes)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run(model, inputs, SIZES[0], tmp_path)
    onnx.save(model, tmp_path / "m.onnx")
    assert len(refine_shapes(read(tmp_path / "m.onnx")).failures) == 1


def test_a_cache_grows_to_the_length_of_the_mask(tmp_path):
    """As the exporters of language models write it, with a cache that grows and one that is a buffer."""
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
    g (float[1, new, 64] qkv, float[1, 2, past, 8] cache, int32[1, total] mask) => (float[] y) {
        length = Shape<start = 1>(mask)
        whole = Cast<to = 6>(length)
        one = Constant<value = int32 {1}>()
        last = Sub(whole, one)
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(
            qkv, , , cache, cache, last, whole)
    }""")
    onnx.save(model, tmp_path / "m.onnx")
    model.graph.output.add(name="keys")
    model.graph.output[0].type.tensor_type.ClearField("shape")
    runs = []
    for new, past, total in (3, 2, 5), (1, 9, 4):
        feed = {"qkv": ones(1, new, 64), "cache": ones(1, 2, past, 8), "mask": ones(1, total, dtype="int32")}
        shapes = {name: list(array.shape) for name, array in feed.items()}
        runs.append(Run(shapes, runtime.run(runtime.start(model, tmp_path), feed)))
    score = ours.score(tmp_path / "m.onnx", runs).formulas
    assert (score.complete, score.wrong) == (2, {})
