"""Where the real test models are. Without the shared folder, the tests that need it are skipped."""

import csv
from pathlib import Path

import onnx
import pytest

from tests.required import missing

SHARED = Path(__file__).resolve().parents[2] / "shared"
_LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"

LOCAL = {
    "resnet50": _LIGHT / "light_resnet50.onnx",
    "densenet": _LIGHT / "light_densenet121.onnx",
    "silero_vad": SHARED / "corpus/snakers4+silero-vad/silero_vad.onnx",
    "llama32_dynamo": SHARED / "models/llama32_dynamo.onnx",
    "llama32_script": SHARED / "models/llama32_script.onnx",
    "llama80_script": SHARED / "models/llama80_script.onnx",
}
ON_HUB = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_q8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
REAL_MODELS = [*LOCAL, *ON_HUB]
EXPORTS = {
    "whisper_encoder": SHARED / "exports/whisper/encoder_model.onnx",
    "whisper_decoder": SHARED / "exports/whisper/decoder_model.onnx",
    "whisper_with_past": SHARED / "exports/whisper/decoder_with_past_model.onnx",
    "whisper_merged": SHARED / "exports/whisper/decoder_model_merged.onnx",
    "t5_encoder": SHARED / "exports/t5/encoder_model.onnx",
    "t5_merged": SHARED / "exports/t5/decoder_model_merged.onnx",
    "smollm": SHARED / "exports/smollm/model.onnx",
    "wav2vec2": SHARED / "exports/wav2vec2/model.onnx",
    "resnet18": SHARED / "exports/resnet18/model.onnx",
    "yolov8n": SHARED / "models/yolov8n.onnx",
    "unet": SHARED / "models/unet.onnx",
    "keras_rnn": SHARED / "models/keras_rnn.onnx",
    "rfb": SHARED / "corpus/Linzaer+Ultra-Light-Fast-Generic-Face-Detector-1MB/version-RFB-640.onnx",
}
"""Ordinary exports of more architectures. Those under `exports/` lack their data files."""


def real_model(name):
    if path := (LOCAL | EXPORTS).get(name):
        if path.is_relative_to(SHARED) and not SHARED.exists():
            pytest.skip(f"{name} needs ../shared, which is absent")
        if not path.exists():
            missing(f"{name} needs {path}, which is absent")
        return path
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        return Path(try_to_load_from_cache(*ON_HUB[name]) or hf_hub_download(*ON_HUB[name]))
    except OSError as error:
        missing(f"{name} could not be downloaded from Hugging Face: {error}")


def corpus(*formats):
    """Parameters for the corpus files of these formats, or of all."""
    index = SHARED / "corpus/index.tsv"
    if not SHARED.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="../shared/corpus is absent"))]
    with index.open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    chosen = [row["file"] for row in rows if not formats or row["format"] in formats]
    return [pytest.param(index.parent / file, id=file) for file in chosen]
