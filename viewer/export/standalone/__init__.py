"""The page and all that it will ask about a model, in one HTML file."""

from __future__ import annotations

from dataclasses import replace

from msgspec import structs, to_builtins

from viewer.cost.answers import Bytes
from viewer.diagram.view import View
from viewer.edit.stripped import with_copy_names, write_stripped
from viewer.export.standalone.answers import original_sizes, shelve_answers
from viewer.export.standalone.chunks import ChunkStore
from viewer.export.standalone.document import document
from viewer.export.standalone.findings import original_findings
from viewer.export.standalone.panels import Panels
from viewer.export.standalone.scenes import Scenes
from viewer.export.standalone.tensors import refuse_if_heavy, shelve_tensors
from viewer.formats.onnx import Source, read
from viewer.grouping import Structure
from viewer.grouping.roots import root_key
from viewer.ir import Keys
from viewer.ir.sizes import Sizes
from viewer.lint.recorded import Recorded, copy_findings
from viewer.scratch import scratch_folder
from viewer.settings import Settings
from viewer.shapes import refine_shapes

__all__ = ["one_file_page"]


def one_file_page(
    source: Source,
    *,
    name: str = "",
    sizes: Sizes | None = None,
    view: View | None = None,
    fragment: str = "",
    note: str = "",
    weights: bool = False,
    traces: bool = False,
    original: Bytes | None = None,
    findings: list[Recorded] | None = None,
) -> bytes:
    """The page opens at `view`, with the selection and the rest from `fragment`: a link from `#` on.

    When `source` is itself a copy, `original` says where the bytes were, and `findings` what was found.
    """
    if weights:
        refuse_if_heavy(source.model)
    name, sizes, shelf = name or source.path.name, sizes or Sizes((), ()), ChunkStore()
    with scratch_folder() as folder:
        # Everything is worked out from the copy, so that what it lacks cannot reach the page.
        path = folder / "model.onnx"
        write_stripped(source, path, weights=weights, traces=traces)
        copy = replace(read(path), file_size=source.file_size)
        keys = Keys(copy.model)
        structure, shapes = Structure(copy.model, keys), refine_shapes(copy, sizes)
        scenes = Scenes(copy.model, keys, structure, shapes, shelf)
        if view is not None and view.root:
            view = structs.replace(view, root=root_key(copy.model, keys, structure, view.root))
        first = scenes.lay_out(view or View())
        panels = Panels(copy, keys, structure, shapes, shelf)
        panels.write(scenes)
        own = refine_shapes(copy, Sizes((), ())) if sizes.dims or sizes.shapes else shapes
        source = with_copy_names(source, traces=traces)
        if findings is None and not weights:
            findings = original_findings(source, copy, original)
        found = copy_findings(copy, own, shapes, findings, original)
        shelve_answers(
            copy, original or original_sizes(source, name), found, keys, structure, tried=shapes, shelf=shelf
        )
        if weights:
            shelve_tensors(copy, keys, sorted(panels.tensors), shelf)
    given = [f"{symbol}={size}" for symbol, size in sizes.dims]
    given += [f"{input_name}={'x'.join(map(str, shape))}" for input_name, shape in sizes.shapes]
    boot: dict[str, object] = {
        "model": {"id": "", "name": name},
        "fragment": fragment,
        "weights": weights,
        "sizes": given,
        "search_seconds": Settings.from_environment().search_seconds,
    }
    boot["view"] = to_builtins(first)
    boot["may"] = {"manage": False, "weights": False}
    if note:
        boot["share"] = {"note": note, "weights": weights, "expires": None}
    return document(boot, shelf)
