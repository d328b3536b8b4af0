"""Small models to try the viewer on. Importing this package does not import onnx."""

from typing import NamedTuple


class Sample(NamedTuple):
    title: str
    description: str


NETWORKS = {
    "resnet": Sample("ResNet", "A narrow ResNet-18, which classifies images."),
    "unet": Sample("U-Net", "Segments images of many sizes, with long skip connections."),
    "decoder": Sample("Decoder", "A small GPT-style language model with a KV cache."),
}
SMALL_SAMPLES = {
    "conv": Sample("Conv net", "A small image classifier with a residual block."),
    "if": Sample("If", "Resamples audio unless it is already at 16 kHz."),
    "loop": Sample("Loop", "Power iteration that stops once it has converged."),
    "scan": Sample("Scan", "A recurrent cell run over a sequence."),
    "function": Sample("Function", "One dense layer, called three times with different sizes."),
    "nested": Sample("Nested graphs", "A Scan inside a Loop inside an If."),
}
SAMPLES = NETWORKS | SMALL_SAMPLES
