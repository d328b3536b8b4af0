"""The jobs behind the overview, the tree of bytes, the tables and `viewer info`."""

from viewer.workers.encoding import to_json
from viewer.workers.session import Session
from viewer.workers.sizes import NO_SIZES, PlainSizes


def overview(session: Session, sizes: PlainSizes = NO_SIZES) -> bytes:
    from viewer.cost.overview import overview

    found = overview(session.source, session.shapes_for(sizes), session.keys)
    if original := session.original:
        found.total_bytes = sum(file.bytes for file in original.files)
    return to_json(found)


def byte_tree(session: Session) -> bytes:
    from viewer.cost.byte_tree import byte_tree

    return to_json(session.original or byte_tree(session.source, session.keys, session.structure))


def tables(session: Session, sizes: PlainSizes = NO_SIZES) -> bytes:
    from viewer.cost.tables import tables

    return to_json(tables(session.source, session.shapes_for(sizes), session.keys, session.structure))


def table_csv(session: Session, table: str, sizes: PlainSizes = NO_SIZES) -> bytes:
    from viewer.cost.answers import NodeRow, WeightRow
    from viewer.cost.tables import tables
    from viewer.export.csv_table import csv_table

    found = tables(session.source, session.shapes_for(sizes), session.keys, session.structure)
    return csv_table(NodeRow, found.nodes) if table == "nodes" else csv_table(WeightRow, found.weights)


def summary(session: Session, as_json: bool, sizes: PlainSizes = NO_SIZES) -> bytes:
    from viewer.cost.summary import summarize
    from viewer.export.info_text import info_text

    found = summarize(session.source, session.shapes_for(sizes), session.keys, session.structure)
    return to_json(found, indented=True) if as_json else info_text(found).encode(errors="replace")
