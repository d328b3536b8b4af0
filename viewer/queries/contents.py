"""The queries that find the models among several files, and the data files of each."""

import json
from pathlib import Path
from typing import Any, TypedDict

from viewer.errors import ViewerError
from viewer.queries.query import query
from viewer.queries.session import Session


class Contents(TypedDict):
    """What one model is made of."""

    path: str
    """Leads into the archive, if the archive holds several models."""
    size: int
    """The bytes of the model, and of the data files that are in its archive."""
    beside: list[str]
    """The locations of its other data files."""
    missing: list[str]
    problem: str
    """Why the model cannot be read."""


class Found(TypedDict):
    models: list[Contents]


class Names(TypedDict):
    names: list[str]


class Several(TypedDict):
    several: bool


@query()
def has_several(session: Session) -> Several:
    """Tell whether the file may be an archive of several models."""
    try:
        return {"several": session.document.models_in_file > 1}
    except ViewerError:
        return {"several": True}  # The other models of an archive may be readable.


@query()
def contents(_: Session, *, paths: tuple[str, ...], confine: bool) -> Found:
    """Read every model in these files. An unreadable model is reported, and does not stop the others."""
    from viewer.formats.registry import open_each

    found: list[Contents] = []
    for path in paths:
        for model, size, opened in open_each(Path(path), confine=confine):
            each = Contents(path=str(model), size=size, beside=[], missing=[], problem="")
            if isinstance(opened, ViewerError):
                each["problem"] = opened.message
            else:
                each["missing"] = opened.missing_files
                for location in opened.data_locations:
                    if (file := opened.data_file(location)) and file.unpacked:
                        each["size"] += file.size
                    else:
                        each["beside"].append(location)
            found.append(each)
    return {"models": found}


@query()
def settable_names(session: Session) -> Names:
    """List the names of the inputs and of their dims, which are what an override can name."""
    from viewer.shapes.dynamic_dims import sizable

    found: Any = sizable(session.document)
    return {"names": [each["name"] for each in (*found["symbols"], *found["inputs"])]}


@query()
def folder_table(_: Session, *, summaries: str) -> bytes:
    """Format a JSON list of summaries as a table."""
    from viewer.export.folder_text import folder_text

    return folder_text(json.loads(summaries)).encode(errors="replace")
