"""Makes the shared copy of a model in any format, and lists the free text in it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from viewer.edit.kept import kept_of, metadata_of
from viewer.edit.stripped import (
    MODEL_METADATA,
    OTHER_METADATA,
    Place,
    cannot_write_copy,
    listed_places,
    remaining_text,
    stripped_proto,
    stripped_source,
    write_stripped,
)
from viewer.formats.copies import texts_of
from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.formats.registry import open_document
from viewer.ir import Model
from viewer.scratch import scratch_folder


def write_copy(document: Document, path: Path, *, weights: bool, traces: bool) -> None:
    """Write the copy in the model's own format. `weights` and `traces` say what to keep."""
    if isinstance(document, Source):
        write_stripped(document, path, weights=weights, traces=traces)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        document.write_copy(path, kept_of(document.model, weights=weights, traces=traces))
    except OSError as error:
        raise cannot_write_copy(document.path, error) from None


@contextmanager
def opened_copy(document: Document, *, weights: bool = False, traces: bool = False) -> Iterator[Model]:
    """Yield the model of a temporary copy. Its parts have the indices of the original's."""
    if isinstance(document, Source) and not weights and not traces:
        yield stripped_source(document).model
        return
    with scratch_folder() as folder:
        write_copy(document, path := folder / f"model{document.suffix}", weights=weights, traces=traces)
        yield open_document(path).model


def take_names(model: Model, copy: Model) -> None:
    """Give a model the names of its copy, for reports that go with the copy."""
    for node, copied_node in zip(model.nodes, copy.nodes, strict=True):
        node.name, node.op_type, node.metadata = copied_node.name, copied_node.op_type, copied_node.metadata
    for graph, copied_graph in zip(model.graphs, copy.graphs, strict=True):
        graph.name = copied_graph.name
    for value, copied in zip(model.values, copy.values, strict=True):
        value.name = copied.name
        if value.initializer and copied.initializer:
            value.initializer.name = copied.initializer.name


def text_in_copy(document: Document, *, weights: bool, traces: bool, most: int | None) -> list[Place]:
    """List the distinct texts of the copy, with at most `most` for each kind of location."""
    if isinstance(document, Source):
        proto, _ = stripped_proto(document, weights=weights, traces=traces)
        return remaining_text(proto, document.tensors, most)
    with opened_copy(document, weights=weights, traces=traces) as copy:
        return listed_places(_texts(copy), most)


def _texts(model: Model) -> Iterator[tuple[str, str]]:
    """Yield each text after its kind of location."""
    yield "Producer", " ".join(filter(None, (model.producer_name, model.producer_version, model.domain)))
    yield "Doc strings", model.doc
    yield from ((MODEL_METADATA, f"{key}: {text}") for key, text in model.metadata.items())
    for metadata in metadata_of(model):
        yield from ((OTHER_METADATA, f"{key}: {text}") for key, text in metadata.items())
    for parts in model.graphs, model.nodes, model.values:
        yield from (("Doc strings", part.doc) for part in parts)
    yield from (("Graph names", graph.name) for graph in model.graphs)
    for attribute in (each for node in model.nodes for each in node.attributes):
        yield from (("Text attributes", f"{attribute.name}: {text}") for text in texts_of(attribute) if text)
