"""Reads labels and preprocessing settings from a model's metadata and from the files beside it."""

from __future__ import annotations

import ast
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir.text import list_text
from viewer.usage.facts import Fact, Facts, Topic

_FILES = ("config.json", "preprocessor_config.json")
_LARGEST = 2**21
_FIRST_LABELS, _LONGEST_LABEL, _MOST_NUMBERS = 6, 200, 8
_LABELS = frozenset({"names", "labels", "classes", "class_names", "character", "id2label"})
_NUMBERS: dict[str, tuple[Topic, str]] = {
    **dict.fromkeys(("mean", "image_mean"), ("mean", "mean")),
    **dict.fromkeys(("std", "image_std"), ("deviation", "deviation")),
    **dict.fromkeys(("sample_rate", "sampling_rate"), ("audio", "sample rate")),
    "rescale_factor": ("image", "rescale factor"),
}
_SWITCHES = {"mean": "do_normalize", "deviation": "do_normalize", "image": "do_rescale"}
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def metadata_facts(metadata: Mapping[str, str]) -> Iterator[Fact]:
    for key, text in metadata.items():
        name = key.lower()
        if (name in _LABELS or name in _NUMBERS) and len(text) <= _LARGEST:
            # PaddleOCR writes one character on each line, and any of them may be a quote or a bracket.
            content = text.removesuffix("\n").split("\n") if name == "character" else _parsed(text, name)
            if fact := _fact(name, content, f"metadata: {key}"):
                yield fact


def file_facts(source: Source) -> Facts:
    """Read the configuration files of a Hugging Face model."""
    found = Facts()
    for name in _FILES:
        if (beside := source.tensors.files.beside(name)) is None:
            continue
        location, file = beside
        if file.size > _LARGEST:
            found.notes.append(f"{location} was ignored, because it is larger than 2 MiB.")
            continue
        settings = None
        with suppress(ViewerError, *_UNREADABLE):
            settings = json.loads(file.read(0, file.size))
        if not isinstance(settings, dict):
            found.notes.append(f"{location} was ignored, because it cannot be read as a JSON object.")
            continue
        for key, content in settings.items():
            fact = _fact(key, content, location)
            if fact and settings.get(_SWITCHES.get(fact.topic)) is not False:
                found.facts.append(fact)
    return found


def _parsed(text: str, name: str) -> object:
    """Parse JSON, a Python literal as Ultralytics writes it, or else a list with one item on each line."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(*_UNREADABLE):
            return parse(text)
    return text.splitlines() if "\n" in text.strip() and name in _LABELS else None


def _fact(key: str, content: object, source: str) -> Fact | None:
    if key in _LABELS and (labels := _labels(content)):
        first = [json.dumps(each, ensure_ascii=False) for each in labels[:_FIRST_LABELS]]
        return Fact(
            "labels", "labels", list_text(first + labels[_FIRST_LABELS:], _FIRST_LABELS), source, labels
        )
    numbers = content if isinstance(content, list | tuple) else [content]
    if key in _NUMBERS and 0 < len(numbers) <= _MOST_NUMBERS and all(map(_is_number, numbers)):
        topic, label = _NUMBERS[key]
        text = str(list(numbers)) if numbers is content else str(content)
        return Fact(topic, label, text + " Hz" * (topic == "audio"), source)
    return None


def _is_number(content: object) -> bool:
    return isinstance(content, int | float) and not isinstance(content, bool) and abs(content) < 2**63


def _labels(content: object) -> list[str]:
    """List labels in the order of their indices. If those are not 0, 1, 2..., each label keeps its own."""
    if isinstance(content, dict):
        if not all(isinstance(each, str) for each in content.values()):
            return []
        try:
            pairs = sorted((int(str(index)), label) for index, label in content.items())
        except ValueError:
            return []
        is_dense = [index for index, _ in pairs] == list(range(len(pairs)))
        content = [label if is_dense else f"{index}: {label}" for index, label in pairs]
    if not isinstance(content, list | tuple) or not all(isinstance(each, str) for each in content):
        return []
    if all(label == f"LABEL_{index}" for index, label in enumerate(content)):
        return []  # transformers writes these placeholders for a model that has no labels.
    # JSON can hold half of a surrogate pair, which cannot be encoded.
    return [each[:_LONGEST_LABEL].encode(errors="replace").decode() for each in content]
