"""Reads the preprocessing that a model declares: in the files beside it, in its metadata and in its graph."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.ir import Value
from viewer.ir.constants import constant_elements, skip_copies
from viewer.run.media.options import FILTERS, Options, parse_options

_LARGEST = 2**21
_NOT_APPLIED = ("do_pad", "keep_aspect_ratio", "size_divisor", "rescale_offset", "do_thumbnail")
_COPIES = ("Cast", "Transpose", "Identity", "Unsqueeze", "Reshape")
_MOST_FOLLOWED = 6
_LEAST_BYTE_FACTOR = 50
"""A graph that divides by this much, or subtracts it, expects pixels from 0 to 255."""
_MALFORMED = (
    ViewerError,
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    AttributeError,
    RecursionError,
)


def declared_options(source: Document, notes: list[str]) -> list[tuple[str, Options]]:
    """Return the options of each place, with the most specific place first."""
    found = []
    for name in ("preprocessor_config.json", f"{source.path.name}.json", "config.json"):
        if not (beside := isinstance(source, Source) and source.tensors.files.beside(name)):
            continue
        try:
            config = json.loads(beside[1].read(0, min(beside[1].size, _LARGEST)))
            found.append((f"from {name}", _options(config, is_processor=name.startswith("preprocessor"))))
        except _MALFORMED:
            notes.append(f"{name} was not used for preprocessing, because its settings cannot be read.")
            continue
        if skipped := [key for key in _NOT_APPLIED if config.get(key)]:
            notes.append(f"{name} sets {', '.join(skipped)}, which viewer does not apply.")
    for key in ("sample_rate", "sampling_rate"):
        with suppress(KeyError, ViewerError):
            found.append(("from the metadata", parse_options([f"rate={source.model.metadata[key]}"])))
    return found


def _options(config: dict[str, Any], *, is_processor: bool) -> Options:
    """Two options cannot be set: `edges` limits the shorter and longer side; `features` counts mel bins."""
    pairs = dict(_processor(config) if is_processor else _model_config(config))
    pairs["rate"] = (
        config.get("sampling_rate") or config.get("sample_rate") or config.get("audio", {}).get("sample_rate")
    )
    own = {
        "edges": pairs.pop("edges", None),
        "features": config.get("num_mel_bins") or config.get("feature_size"),
    }
    options = parse_options(f"{key}={value}" for key, value in pairs.items() if value is not None)
    return options | {key: value for key, value in own.items() if value and value != 1}


def _model_config(config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if config.get("num_channels") == 1:
        yield "channels", "grey"
    if size := config.get("image_size"):
        yield "size", str(size).strip("[]")
    # Optimum's export of a timm model has these settings at the top level.
    if timm := config if {"input_size", "crop_pct"} <= config.keys() else config.get("pretrained_cfg"):
        yield "size", "{}x{}".format(*timm["input_size"][1:])
        yield "resize", "stretch" if timm.get("crop_mode") == "squash" else "crop"
        names = {"crop": "crop_pct", "filter": "interpolation", "mean": "mean", "std": "std"}
        yield from ((key, timm.get(name)) for key, name in names.items())


def _processor(config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Follow Hugging Face's image processors and feature extractors."""
    normalizes = config.get("do_normalize")
    if normalizes is not None:
        yield "normalize", "yes" if normalizes else "no"
    for key, neutral in (("mean", 0), ("std", 1)):
        yield key, neutral if normalizes is False else config.get(f"image_{key}")
    yield "scale", 1 if config.get("do_rescale") is False else config.get("rescale_factor")
    if config.get("do_flip_channel_order"):
        yield "channels", "bgr"
    if "resample" in config:
        yield "filter", FILTERS[config["resample"]]
    if config.get("do_resize") is not False and config.get("size"):
        yield from _geometry(config)


def _geometry(config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    size, fraction = config["size"], config.get("crop_pct")
    crop = config.get("crop_size") if config.get("do_center_crop") is not False else None
    if isinstance(size, int):
        keeps_aspect = fraction or config.get("max_size") or (crop and "DeiT" not in str(config))
        edges = {"shortest_edge": size, "longest_edge": config.get("max_size")}
        size = edges if keeps_aspect else {"height": size, "width": size}
    shortest = size.get("shortest_edge")
    if crop:
        height, width = (crop, crop) if isinstance(crop, int) else (crop["height"], crop["width"])
        yield "size", f"{height}x{width}"
        yield "resize", "crop" if shortest else "stretch"
        yield "crop", min(1, height / (shortest or size["height"]))
    elif "height" in size:
        yield from (("size", f"{size['height']}x{size['width']}"), ("resize", "stretch"))
    elif fraction:  # ConvNeXt's processor, which ResNet uses too, crops only below 384.
        yield "size", shortest
        yield from (("resize", "crop"), ("crop", fraction)) if shortest < 384 else (("resize", "stretch"),)
    else:
        yield "edges", (float(shortest or "inf"), float(size.get("longest_edge") or "inf"))


def graph_options(value: Value) -> Options:
    """Return the options that leave to the graph the normalisation that its first nodes do."""
    gain, shift = 1.0, 0.0  # The shift is in the units of the input.
    for _ in range(_MOST_FOLLOWED):
        readers = [use for use in value.uses if use.node.op_type not in ("Shape", "Size")]
        if len(readers) != 1:
            break
        node, slot = readers[0]
        if node.domain or not node.outputs or not (result := node.outputs[0]):
            break
        if node.op_type not in _COPIES:
            stored = skip_copies(node.input(0 if slot else 1), _MOST_FOLLOWED, _COPIES)
            elements = constant_elements(stored, defaults="always") or ()
            number = max((abs(each) for each in elements if isinstance(each, float | int)), default=0)
            if not 0 < number < 1e6 or len(elements) > 4:
                break
            if node.op_type in ("Sub", "Add"):
                shift = shift or number / gain
            elif node.op_type == "Mul" or (node.op_type == "Div" and not slot):
                gain *= number if node.op_type == "Mul" else 1 / number
            else:
                break
        value = result
    neutral: Options = {"mean": (0,), "std": (1,)}
    if max(1 / gain, shift) >= _LEAST_BYTE_FACTOR:
        return {"scale": 1} | neutral
    return neutral if shift else {}
