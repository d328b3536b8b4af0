"""Several models that came together, in a folder, an archive or one upload."""

import json
import threading
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from cachetools import LRUCache
from flask import request

from viewer.errors import ViewerError
from viewer.queries.contents import Contents, contents, has_several
from viewer.queries.revision import stamp_of
from viewer.sources.members import file_of, split_member
from viewer.store import Entry, Upload
from viewer.store.names import DataFiles
from viewer.web.context import context, model_ref
from viewer.workers.pool import ModelRef

_MOST_IN_AN_EXPORT = 100
"""A folder with more models than this is a collection, and its models are not offered beside each other."""

_cache: LRUCache[object, list[Contents] | None] = LRUCache(1024)
"""The models in each file, by its path and stamp."""
_lock = threading.Lock()


def read_contents(files: list[Path], *, confine: bool) -> list[Contents]:
    pool = context().pool
    request = contents(paths=tuple(map(str, files)), confine=confine)
    try:
        found: list[Contents] = json.loads(pool.run_alone(ModelRef(""), request, watch=lambda: None))[
            "models"
        ]
    finally:
        pool.warm()
    return found


def publish_each(received: Upload, models: list[Contents], model_files: list[Path]) -> list[Entry]:
    """Make each model an upload of its own, with its data files and the JSON files beside it."""
    claimed = {file for model in models for file in _named_by(model)}
    with ExitStack() as stack:
        uploads = [stack.enter_context(context().store.upload()) for _ in models]
        for upload, model in zip(uploads, models, strict=True):
            for name, file in _files_of(model, received, model_files, claimed).items():
                upload.link(name, received, file)
            upload.seal()
        together = [upload.id for upload in uploads]
        paths = [
            upload.folder / Path(model["path"]).relative_to(received.folder)
            for upload, model in zip(uploads, models, strict=True)
        ]
        return reused(uploads, paths) or [
            upload.publish(path, together=together) for upload, path in zip(uploads, paths, strict=True)
        ]


def reused(uploads: list[Upload], models: list[Path]) -> list[Entry]:
    """Return the earlier uploads of these very files, if there is one for each and the request allows it.

    A script does not allow it, because it may delete what it uploaded.
    """
    if "reuse" not in request.args:
        return []
    store = context().store
    same = list(filter(None, map(store.same_upload, uploads, models)))
    if len(same) < len(uploads):
        return []
    for entry in same:
        store.mark_opened(entry)
    return same


def _named_by(model: Contents) -> set[Path]:
    """Return the model's file, and the places where it looks for its data files."""
    from viewer.sources.files import data_path

    own = file_of(model["path"])
    return {own, *(data_path(own, location) for location in model["beside"])}


def _files_of(
    model: Contents, received: Upload, model_files: list[Path], claimed: set[Path]
) -> dict[PurePosixPath, Path]:
    """Return the received files that belong to a model, by the name that each must have.

    A file that is `claimed` by one model never stands in for another's missing file of the same name.
    """
    named = {PurePosixPath(file.relative_to(received.folder).as_posix()): file for file in received.files}
    own, wanted = file_of(model["path"]), _named_by(model)
    files = {
        name: file
        for name, file in named.items()
        if file in wanted
        or (file.suffix == ".json" and file not in model_files and own.is_relative_to(file.parent))
    }
    folder = PurePosixPath(own.parent.relative_to(received.folder).as_posix())
    others = [name for name, file in named.items() if file not in claimed]
    moved = DataFiles(model["beside"], model["missing"]).match(others, longer_names=False)
    return {folder / location: named[name] for location, name in moved.items()} | files


def related(entry: Entry) -> list[Entry]:
    """List the models of the entry's upload, archive or folder, including the entry."""
    store = context().store
    if entry.kind == "upload":
        found = []
        for model_id in store.origin(entry).get("together", ()):
            with suppress(ViewerError):  # It was deleted.
                found.append(store.get(model_id))
        return found
    if entry.kind != "file":
        return []
    file, member = split_member(entry.path)
    if member or context().pool.run_decoded(model_ref(entry), has_several())["several"]:
        paths = [Path(each["path"]) for each in _cached_contents([file], confine=False)]
    else:
        from viewer.formats.choose import models_beside

        paths = sorted({file, *models_beside(file)})
    if context().is_team:  # Others may see only the files that the operator named.
        named = {file, *(store.get(each).path for each in context().served)}
        paths = [path for path in paths if file_of(path) in named]
    return store.register(paths) if 1 < len(paths) <= _MOST_IN_AN_EXPORT else []


def sizes_with_data(entries: list[Entry]) -> dict[str, int]:
    """Return the bytes of each model and its data files, by id. Unreadable and remote ones are left out."""
    from viewer.sources.files import data_path

    sizes = {}
    local = [entry for entry in entries if not entry.sides and not entry.is_by_address]
    for confine in (False, True):
        chosen = [entry for entry in local if model_ref(entry).confine == confine]
        found = _cached_contents([file_of(entry.path) for entry in chosen], confine=confine)
        by_path = {Path(each["path"]): each for each in found if not each["problem"]}
        for entry in chosen:
            if model := by_path.get(entry.path):
                files = {data_path(file_of(entry.path), location) for location in model["beside"]}
                stamps = filter(None, (stamp_of(str(file), confine) for file in files))
                sizes[entry.id] = model["size"] + sum(stamp[0] for stamp in stamps)
    return sizes


def _cached_contents(files: list[Path], *, confine: bool) -> list[Contents]:
    keys = {file: (file, stamp_of(str(file), confine)) for file in files}
    with _lock:
        known = {file: _cache.get(key) for file, key in keys.items()}
    if unread := [file for file, found in known.items() if found is None]:
        read = read_contents(unread, confine=confine)
        for file in unread:
            known[file] = [each for each in read if Path(each["path"]).is_relative_to(file)]
            with _lock:
                _cache[keys[file]] = known[file]
    return [each for found in known.values() for each in found or ()]
