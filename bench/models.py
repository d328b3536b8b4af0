"""The models, each as a plain file that every tool can open."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from bench.tools import ROOT

SMALL = ("resnet50", "minilm", "densenet")
LARGE = ("kokoro", "piper", "llama32_dynamo", "llama32_script", "llama80_script")
REAL = (*SMALL, *LARGE)

_IN_ONNX = {"resnet50": "light_resnet50.onnx", "densenet": "light_densenet121.onnx"}
_ON_HUB = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_q8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


def real_model(name: str, cache: Path, llamas: Path) -> Path:
    """Copied, since Netron does not serve a symbolic link. Raises OSError when it cannot be had."""
    copy = cache / "models" / name / f"{name}.onnx"
    if not copy.exists():
        found = original(name, llamas)
        copy.parent.mkdir(parents=True, exist_ok=True)
        for data in found.parent.glob(f"{name}.*data"):
            shutil.copyfile(data, copy.with_name(data.name))
        shutil.copyfile(found, copy.with_suffix(".partial")).replace(copy)
    return copy


def original(name: str, llamas: Path) -> Path:
    if name in _IN_ONNX:
        # Not imported: pages shared with this process would lower the memory counted for ours.
        package = find_spec("onnx")
        assert package and package.origin
        return Path(package.origin).parent / "backend/test/data/light" / _IN_ONNX[name]
    if name in _ON_HUB:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(*_ON_HUB[name])
        return Path(cached if isinstance(cached, str) else hf_hub_download(*_ON_HUB[name]))
    return llamas / f"{name}.onnx"


def generated_model(name: str, folder: Path) -> Path:
    """Made in another process, so that this one stays free of onnx."""
    path = folder / f"{name}.onnx"
    subprocess.run([sys.executable, "-m", "bench.generated", name, path], cwd=ROOT, check=True)
    return path
