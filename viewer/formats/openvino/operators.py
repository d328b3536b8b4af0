"""OpenVINO's operators: the ONNX operators that each performs, and the names of its operands."""

from __future__ import annotations

from typing import NamedTuple


class Operator(NamedTuple):
    onnx: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    weight_slots: tuple[int, ...]


# Operators that share their operands, then those operands. `A=B+C` means that A performs ONNX's B and C, and
# `A=` that ONNX has no counterpart. A constant is a learned parameter at an input with a star.
_TABLE = {
    """Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Elu Erf Exp Floor Gelu Log LogSoftmax Mish Round Sigmoid
    Sign Sin Sinh Sqrt Tan Tanh Identity IsInf IsNaN BitwiseNot DepthToSpace SpaceToDepth NonZero
    ReLU=Relu Relu Ceiling=Ceil Negative=Neg Clamp=Clip HSwish=HardSwish HSigmoid=HardSigmoid SoftMax=Softmax
    Softmax SoftPlus=Softplus SoftSign=Softsign LogicalNot=Not Convert=Cast ShapeOf=Shape IsFinite= GRN=
    ShuffleChannels=Reshape+Transpose+Reshape ReorgYolo= RegionYolo= ExtractImagePatches= Assign=
    NV12toRGB= NV12toBGR= I420toRGB= I420toBGR= AvgPool=AveragePool""": "data",
    "Add Subtract=Sub Multiply=Mul Divide=Div SquaredDifference=Sub+Mul": "A* B*",
    """Power=Pow Maximum=Max Minimum=Min Mod FloorMod=Mod Equal NotEqual=Equal+Not Greater Less
    GreaterEqual=GreaterOrEqual LessEqual=LessOrEqual LogicalAnd=And LogicalOr=Or LogicalXor=Xor Xor
    BitwiseAnd BitwiseOr BitwiseXor BitwiseLeftShift=BitShift BitwiseRightShift=BitShift
    ConvertPromoteTypes=Cast""": "A B",
    """ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceLogicalAnd=ReduceMin
    ReduceLogicalOr=ReduceMax MVN=MeanVarianceNormalization NormalizeL2=LpNormalization LRN CumSum
    Reverse=Slice""": "data axes",
    "Squeeze Unsqueeze": "data* axes",
    "Convolution=Conv GroupConvolution=Conv BinaryConvolution=Conv": "data weights*",
    """ConvolutionBackpropData=ConvTranspose
    GroupConvolutionBackpropData=ConvTranspose""": "data weights* output_shape",
    "DeformableConvolution=DeformConv": "data offsets weights* mask",
    "MatMul": "A* B*",
    "Einsum Concat": "",
    "MaxPool": "data > output indices",
    "AdaptiveAvgPool=AveragePool AdaptiveMaxPool=MaxPool": "data output_shape",
    "BatchNormInference=BatchNormalization": "data gamma* beta* mean variance",
    "GroupNormalization": "data scale* bias*",
    "PReLU=PRelu PRelu": "data slope*",
    "Swish=Sigmoid+Mul": "data beta",
    "HardSigmoid": "data alpha beta",
    "Selu": "data alpha lambda",
    "ConvertLike=CastLike": "data like",
    "FakeQuantize=QuantizeLinear+DequantizeLinear": "data* input_low input_high output_low output_high",
    "FakeConvert=QuantizeLinear+DequantizeLinear": "data* scale shift",
    "Reshape": "data* shape",
    "Transpose": "data* input_order",
    "Broadcast=Expand": "data* target_shape axes_mapping",
    "Tile": "data* repeats",
    "Gather": "data* indices axis",
    "GatherND GatherElements": "data* indices",
    "Slice": "data* start stop step axes",
    "StridedSlice=Slice": "data* begin end stride",
    "SliceScatter=": "data updates start stop step axes",
    "Split": "data* axis",
    "VariadicSplit=Split": "data* axis split_lengths",
    "Pad": "data pads_begin pads_end pad_value",
    "Roll=": "data shift axes",
    "Select=Where": "cond then else",
    "Range": "start stop step",
    "OneHot": "indices depth on_value off_value",
    "TopK": "data k > values indices",
    "Unique": "data axis > values indices reverse_indices counts",
    "Interpolate=Resize": "image scales_or_sizes axes",
    "GridSample": "data grid",
    "ScatterNDUpdate=ScatterND": "data indices updates",
    "ScatterElementsUpdate=ScatterElements ScatterUpdate=ScatterND": "data indices updates axis",
    "ReverseSequence": "data seq_lengths",
    "BatchToSpace=": "data block_shape crops_begin crops_end",
    "SpaceToBatch=": "data block_shape pads_begin pads_end",
    "Col2Im": "data output_size kernel_size",
    "Eye=EyeLike": "num_rows num_columns diagonal_index batch_shape",
    "RandomUniform": "shape minval maxval",
    "Multinomial": "probs num_samples",
    "Bucketize= SearchSorted=": "",
    "NonMaxSuppression NMSRotated=": "boxes scores max_output_boxes_per_class iou_threshold score_threshold",
    "MatrixNms= MulticlassNms=": "boxes scores",
    "ROIAlign=RoiAlign ROIAlignRotated= ROIPooling=MaxRoiPool PSROIPooling=": "data rois batch_indices",
    "PriorBox= PriorBoxClustered=": "output_size image_size",
    "DetectionOutput=": "box_logits class_predictions proposals",
    "Proposal= GenerateProposals= GatherTree= CTCGreedyDecoder= CTCGreedyDecoderSeqLen= CTCLoss=": "",
    """EmbeddingBagOffsetsSum=Gather+ReduceSum EmbeddingBagPackedSum=Gather+ReduceSum EmbeddingBagOffsets=
    EmbeddingBagPacked= EmbeddingSegmentsSum=""": "emb_table* indices",
    "LSTMSequence=LSTM": "X initial_hidden_state initial_cell_state sequence_lengths W* R* B* > Y Ho Co",
    "GRUSequence=GRU RNNSequence=RNN": "X initial_hidden_state sequence_lengths W* R* B* > Y Ho",
    "LSTMCell=LSTM": "X initial_hidden_state initial_cell_state W* R* B* > Ho Co",
    "GRUCell=GRU RNNCell=RNN": "X initial_hidden_state W* R* B* > Ho",
    "ScaledDotProductAttention=Attention": "query key value attention_mask scale sink*",
    "DFT IDFT=DFT RDFT=DFT IRDFT=DFT": "data axes signal_size",
    "STFT": "data window frame_size frame_step",
    "ReadValue=": "init_value",
    "If": "cond",
    "Loop": "trip_count execution_condition",
    "TensorIterator=Scan": "",
}


def _operators() -> dict[str, Operator]:
    found = {}
    for entries, operands in _TABLE.items():
        inputs, _, outputs = operands.partition(">")
        names = tuple(inputs.replace("*", "").split())
        weights = tuple(slot for slot, name in enumerate(inputs.split()) if name.endswith("*"))
        for entry in entries.split():
            onnx = tuple(filter(None, entry.rpartition("=")[2].split("+")))
            found[entry.partition("=")[0]] = Operator(onnx, names, tuple(outputs.split()), weights)
    return found


OPERATORS = _operators()
