"""Decodes a WAV file, and resamples and normalises it for an input."""

from __future__ import annotations

import re

import numpy as np

from viewer.run.media.image import Shape
from viewer.run.media.options import Choices, library, refusal
from viewer.settings import Settings
from viewer.tensors.elements import Array

_FEATURES = re.compile("feature|mel", re.IGNORECASE)
_LEAST_SAMPLES = 160
"""A shorter fixed axis holds features, such as 80 or 128 mel bins."""
_EPSILON = 1e-7
"""What Hugging Face's feature extractors add to the variance."""


def time_axis(shape: Shape | None) -> int | None:
    """Return the axis of the samples, or None if the shape cannot hold a waveform."""
    if shape is None:
        return 1
    if not 1 <= len(shape) <= 3 or any(_FEATURES.search(str(dim)) for dim in shape):
        return None
    axis = len(shape) - 1 - (len(shape) > 1 and shape[-1] in (1, 2))
    others = [dim for at, dim in enumerate(shape) if at != axis]
    is_short = isinstance(length := shape[axis], int) and 0 <= length < _LEAST_SAMPLES
    is_wide = any(isinstance(dim, int) and dim > 2 for dim in others) or others[:-1] == [2]
    return None if is_short or is_wide else axis


def read_audio(path: str, name: str, shape: Shape | None, choices: Choices) -> tuple[Array, list[str]]:
    """Return the input, and what was done besides the options."""
    if (axis := time_axis(shape)) is None or choices.peek("features"):
        raise refusal(
            f"{name} is a waveform, and the input does not take one. If it takes features such as a "
            "spectrogram, compute them with the model's own code and give them as a .npy file."
        )
    dims = [dim if isinstance(dim, int) and dim > 0 else 0 for dim in shape or (0, 0)]
    samples, own = _decode(path, name)
    steps = [f"{len(samples) / own:.3g} s at {own} Hz"]
    channels = 2 if 2 in dims else 1
    if samples.shape[1] != channels:
        steps.append(f"{samples.shape[1]} channels averaged" if samples.shape[1] > 1 else "in both channels")
        samples = samples.mean(1, keepdims=True).repeat(channels, 1)
    if (rate := choices.take("rate", own, "from the file, since the model states none")) != own:
        samples = library("soxr", "soxr").resample(samples, own, rate)
        steps.append("resampled")
    if not samples.size:
        raise refusal(f"{name} holds no samples. Give a longer recording.")
    if (length := dims[axis] or len(samples)) != len(samples):
        steps.append(f"{'cut' if length < len(samples) else 'padded with zeros'} to {length:,} samples")
    samples = samples[:length] * np.float32(choices.take("scale", 1))
    if choices.take("normalize", "no") == "yes":
        samples = (samples - samples.mean()) / np.sqrt(samples.var() + _EPSILON)
    samples = np.pad(samples, ((0, length - len(samples)), (0, 0)))
    sizes = [length if at == axis else dim or 1 for at, dim in enumerate(dims)]
    return (samples.T if axis == len(dims) - 1 else samples).reshape(sizes).astype(np.float32), steps


def _decode(path: str, name: str) -> tuple[Array, int]:
    soundfile, limit = library("soundfile", "soundfile"), Settings.from_environment().audio_minutes
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames > limit * 60 * file.samplerate:
                raise refusal(f"{name} is over {limit:g} minutes. Cut it, or raise VIEWER_AUDIO_MINUTES.")
            return file.read(dtype="float32", always_2d=True), file.samplerate
    except soundfile.SoundFileError:
        raise refusal(f"{name} is not a whole WAV file. Save it again as PCM or float WAV.") from None
