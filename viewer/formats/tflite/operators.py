"""The builtin operators: their ONNX counterparts, their operands, and which of those are learned."""

from __future__ import annotations

DOMAIN, CUSTOM_DOMAIN = "tflite", "tflite.custom"


def _table(text: str) -> dict[str, tuple[str, ...]]:
    """Parse entries such as `A,B=x,y`, which gives the operators A and B the names x and y."""
    entries = (entry.split("=") for entry in text.split())
    return {
        name: tuple(filter(None, right.split(","))) for left, right in entries for name in left.split(",")
    }


_SAME_NAME = """ABS ADD ARG_MAX ARG_MIN CAST CEIL COS DEPTH_TO_SPACE DIV ELU EQUAL EXP FLOOR GATHER GELU
    GREATER HARD_SWISH IF LEAKY_RELU LESS LOG LOG_SOFTMAX MUL MULTINOMIAL NEG ONE_HOT PAD
    POW RANDOM_UNIFORM RANGE REDUCE_MAX REDUCE_MIN REDUCE_PROD RELU RESHAPE REVERSE_SEQUENCE
    ROUND SHAPE SIGN SIN SLICE SOFTMAX SPACE_TO_DEPTH SPLIT SQRT SQUEEZE SUB TANH TILE
    TRANSPOSE UNIQUE BITWISE_XOR"""

ONNX_OPERATORS = {name: (name.title().replace("_", ""),) for name in _SAME_NAME.split()} | _table("""
    CONV_2D,DEPTHWISE_CONV_2D,CONV_3D=Conv TRANSPOSE_CONV,CONV_3D_TRANSPOSE=ConvTranspose
    FULLY_CONNECTED=Gemm BATCH_MATMUL=MatMul AVERAGE_POOL_2D=AveragePool MAX_POOL_2D=MaxPool L2_POOL_2D=LpPool
    LSTM,UNIDIRECTIONAL_SEQUENCE_LSTM,BIDIRECTIONAL_SEQUENCE_LSTM=LSTM
    RNN,UNIDIRECTIONAL_SEQUENCE_RNN,BIDIRECTIONAL_SEQUENCE_RNN=RNN WHILE,STABLEHLO_WHILE=Loop
    LOGISTIC=Sigmoid RELU6,RELU_N1_TO_1,RELU_0_TO_1=Clip PRELU=PRelu L2_NORMALIZATION=LpNormalization
    LOCAL_RESPONSE_NORMALIZATION=LRN DEQUANTIZE=DequantizeLinear QUANTIZE=QuantizeLinear
    FAKE_QUANT=QuantizeLinear,DequantizeLinear CONCATENATION=Concat PACK=Unsqueeze,Concat UNPACK=Split,Squeeze
    SPLIT_V=Split STRIDED_SLICE,REVERSE_V2=Slice EXPAND_DIMS=Unsqueeze BROADCAST_TO,FILL=Expand
    ZEROS_LIKE=ConstantOfShape PADV2,MIRROR_PAD=Pad EMBEDDING_LOOKUP=Gather GATHER_ND=GatherND
    SCATTER_ND=ScatterND RESIZE_BILINEAR,RESIZE_NEAREST_NEIGHBOR=Resize MEAN=ReduceMean SUM=ReduceSum
    REDUCE_ANY=ReduceMax REDUCE_ALL=ReduceMin CUMSUM=CumSum TOPK_V2=TopK MAXIMUM=Max MINIMUM=Min ADD_N=Sum
    RSQRT=Sqrt,Reciprocal SQUARE=Pow SQUARED_DIFFERENCE=Sub,Pow FLOOR_DIV=Div,Floor FLOOR_MOD=Mod
    GREATER_EQUAL=GreaterOrEqual LESS_EQUAL=LessOrEqual NOT_EQUAL=Equal,Not LOGICAL_AND=And LOGICAL_OR=Or
    LOGICAL_NOT=Not SELECT,SELECT_V2=Where WHERE=NonZero RIGHT_SHIFT=BitShift RFFT2D=DFT
    NON_MAX_SUPPRESSION_V4,NON_MAX_SUPPRESSION_V5=NonMaxSuppression RANDOM_STANDARD_NORMAL=RandomNormal
    STABLEHLO_CONVOLUTION=Conv STABLEHLO_DOT_GENERAL=MatMul
""")

FLEX_OPERATORS = {
    f"Flex{name}": (name,)
    for name in ("Erf", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Softplus", "Selu")
} | _table("FlexIsNan=IsNaN FlexIsInf=IsInf FlexTranspose=Transpose FlexStridedSlice=Slice")
"""Common custom operators that stand for a TensorFlow operator without MACs."""

WITHOUT_PRODUCTS = frozenset(
    """BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND RANK DENSIFY SPARSE_TO_DENSE MATRIX_DIAG MATRIX_SET_DIAG
    SEGMENT_SUM IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT
    HASHTABLE_SIZE HASHTABLE_LOOKUP VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS
    BUCKETIZE DYNAMIC_UPDATE_SLICE UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX
    UNSORTED_SEGMENT_MIN UNSORTED_SEGMENT_SUM ATAN2 BITCAST DILATE REDUCE_WINDOW SKIP_GRAM
    CONCAT_EMBEDDINGS""".split()  # noqa: SIM905
)
"""The operators that have no ONNX counterpart, and are known to have no MACs."""

_GATES = ("input", "forget", "cell", "output")
_CELL = (
    *(f"*{source}_to_{gate}_weights" for source in ("input", "recurrent") for gate in _GATES),
    *(f"*cell_to_{gate}_weights" for gate in _GATES if gate != "cell"),
    *(f"*{gate}_gate_bias" for gate in _GATES),
    "*projection_weights",
    "*projection_bias",
)
_LSTM = ("input", *_CELL, "output_state", "cell_state", *(f"*{gate}_layer_norm" for gate in _GATES))
_WAYS = ("fw", "bw")

INPUTS = _table("""
    CONV_2D,DEPTHWISE_CONV_2D,CONV_3D=input,*filter,*bias FULLY_CONNECTED=input,*weights,*bias
    TRANSPOSE_CONV,CONV_3D_TRANSPOSE=output_shape,*filter,input,*bias PRELU=input,*alpha
    BATCH_MATMUL,ADD,SUB,MUL,DIV,STABLEHLO_DOT_GENERAL,STABLEHLO_ADD,STABLEHLO_MULTIPLY=*x,*y
    STABLEHLO_CONVOLUTION=input,*filter
    POW,MAXIMUM,MINIMUM,SQUARED_DIFFERENCE,FLOOR_DIV,FLOOR_MOD,LOGICAL_AND,LOGICAL_OR=x,y
    EQUAL,NOT_EQUAL,LESS,LESS_EQUAL,GREATER,GREATER_EQUAL=x,y
    RNN,UNIDIRECTIONAL_SEQUENCE_RNN=input,*weights,*recurrent_weights,*bias,hidden_state
    SVDF=input,*feature_weights,*time_weights,*bias,state EMBEDDING_LOOKUP=ids,*table
    EMBEDDING_LOOKUP_SPARSE=ids,indices,dense_shape,weights,*table GATHER,GATHER_ND=*params,indices
    RESHAPE,BROADCAST_TO=*input,shape TRANSPOSE=*input,perm TILE=*input,multiples EXPAND_DIMS=*input,axis
    DEQUANTIZE,DENSIFY,QUANTIZE,CAST,SQUEEZE=*input SLICE=*input,begin,size
    STRIDED_SLICE=*input,begin,end,strides
    PAD,MIRROR_PAD=input,paddings PADV2=input,paddings,constant_value SPLIT=axis,input
    SPLIT_V=input,size_splits,axis MEAN,SUM,REDUCE_MAX,REDUCE_MIN,REDUCE_PROD,REDUCE_ANY,REDUCE_ALL=input,axes
    ARG_MAX,ARG_MIN,CUMSUM,REVERSE_V2=input,axis RESIZE_BILINEAR,RESIZE_NEAREST_NEIGHBOR=input,size
    SELECT,SELECT_V2=condition,x,y TOPK_V2=input,k FILL=dims,value RANGE=start,limit,delta IF=condition
    ONE_HOT=indices,depth,on_value,off_value SCATTER_ND=indices,updates,shape RFFT2D=input,fft_length
    BATCH_TO_SPACE_ND=input,block_shape,crops SPACE_TO_BATCH_ND=input,block_shape,paddings
    REVERSE_SEQUENCE=input,seq_lengths DYNAMIC_UPDATE_SLICE=input,update,start_indices
    NON_MAX_SUPPRESSION_V4,NON_MAX_SUPPRESSION_V5=boxes,scores,max_output_size,iou_threshold,score_threshold
    READ_VARIABLE=resource ASSIGN_VARIABLE=resource,value
    AVERAGE_POOL_2D,MAX_POOL_2D,L2_POOL_2D,SOFTMAX,LOG_SOFTMAX,LOGISTIC,TANH,RELU,RELU6,LEAKY_RELU=input
    HARD_SWISH,GELU,ELU,ABS,NEG,EXP,LOG,SQRT,RSQRT,SQUARE,SIN,COS,SHAPE,UNPACK,L2_NORMALIZATION=input
""") | {
    "LSTM": _LSTM,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": _LSTM,
    "BIDIRECTIONAL_SEQUENCE_LSTM": (
        "input",
        *(f"*{way}_{name[1:]}" for way in _WAYS for name in _CELL),
        *(f"{way}_{state}_state" for way in _WAYS for state in ("output", "cell")),
        "aux_input",
        *(f"*{way}_aux_input_to_{gate}_weights" for way in _WAYS for gate in _GATES),
    ),
    "BIDIRECTIONAL_SEQUENCE_RNN": (
        "input",
        *(
            name.format(way)
            for way in _WAYS
            for name in ("*{}_weights", "*{}_recurrent_weights", "*{}_bias", "{}_hidden_state")
        ),
        "aux_input",
        *(f"*{way}_aux_weights" for way in _WAYS),
    ),
}
"""The names of each operator's inputs. A star marks one at which a constant is a learned parameter."""

BASIC_LSTM_INPUTS = ("input", "output_state", "*weights", "*bias", "cell_state")
OUTPUTS = _table("TOPK_V2=values,indices UNIQUE=values,indices")

WEIGHT_AXES = {
    "FULLY_CONNECTED": (1, 0),
    "CONV_2D": (0, 3, 1, 2),
    "DEPTHWISE_CONV_2D": (3, 0, 1, 2),
    "TRANSPOSE_CONV": (3, 0, 1, 2),
    "CONV_3D": (4, 3, 0, 1, 2),
    "CONV_3D_TRANSPOSE": (4, 3, 0, 1, 2),
}
"""The axes that put the filter, which is input 1, in ONNX's order."""
