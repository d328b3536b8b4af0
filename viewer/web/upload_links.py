"""Finds the share links that were made from an upload."""

from pathlib import Path

from viewer.queries.original import original_file_size
from viewer.store import Entry, Share, Store
from viewer.store.names import relative_path

_BINARY_MODEL_START = b"\x08"  # The tag of ir_version.
_NOTES = ("original.sizes", "original.findings", "original.configuration")


def links_of(store: Store, upload: Entry) -> list[tuple[Share, bool]]:
    """List the active links of an upload and of its comparisons, each with whether the match is certain.

    The match is uncertain for a link with no record of its origin. Such a link is listed if all its files fit
    the upload.
    """
    if upload.kind != "upload":
        return []
    uploaded, hashes = store.origin(upload).get("created", 0), store.hashes(upload)
    found = []
    for share in store.shares():
        if (snapshot := store.snapshot(share.secret)) is None:
            continue
        if models := store.origin(snapshot).get("models"):
            if upload.id in models:
                found.append((share, True))
        elif hashes and share.created >= uploaded:
            copied = store.hashes(snapshot) if share.weights else {}
            if any(_fits(side.path, copied, upload, hashes) for side in snapshot.sides or (snapshot,)):
                found.append((share, False))
    return found


def is_sent_for_a_link(upload: Entry) -> bool:
    """Return whether `viewer share` sent the upload.

    That command uploads a stripped copy, creates a link and deletes the upload.
    """
    return upload.kind == "upload" and original_file_size(upload.path) is not None


def _fits(copy: Path, copied: dict[Path, str], upload: Entry, hashes: dict[Path, str]) -> bool:
    """Return whether a link's copy could have been made from this upload.

    `copied` has the file hashes of a copy with weights, and `hashes` has those of the upload.
    """
    if copy.name != relative_path(upload.name).name:
        return False
    try:
        size, copy_size = upload.path.stat().st_size, copy.stat().st_size
        with upload.path.open("rb") as content:
            is_plain = content.read(1) == _BINARY_MODEL_START
    except OSError:
        return True
    if original_file_size(copy) not in (None, original_file_size(upload.path) or size):
        return False
    if not is_plain:  # The copy of an archive or a text is converted, so no hash can be compared.
        return True
    # Data files are copied unchanged. So is the model, unless stack traces were removed from it.
    return all(
        sha256 in hashes.values()
        for file, sha256 in copied.items()
        if file.is_relative_to(copy.parent)
        and file.name not in _NOTES
        and (file != copy or copy_size == size)
    )
