"""The queries behind the overview, the byte tree, the tables and `viewer info`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from viewer.queries.query import AccessRule, Route, query, to_json
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant

if TYPE_CHECKING:
    from viewer.cost.answers import Bytes, Overview, Tables


@query(Route("/answers/overview", AccessRule.READ, standalone=True), worker="background", cached=True)
def overview(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> Overview:
    from viewer.cost.overview import overview

    found = overview(session.document, session.shapes_for(variant), session.keys, variant.sizes)
    if original := session.reported_bytes:
        found.total_bytes = sum(file.bytes for file in original.files)
    return found


@query(Route("/answers/bytes", AccessRule.READ, standalone=True), worker="background", cached=True)
def byte_tree(session: Session) -> Bytes:
    from viewer.cost.byte_tree import byte_tree

    return session.reported_bytes or byte_tree(session.document, session.keys, session.structure)


@query(Route("/answers/tables", AccessRule.READ, standalone=True), worker="background", cached=True)
def tables(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> Tables:
    from viewer.cost.tables import assumed_rows, tables

    model = session.document, session.shapes_for(variant), session.keys, session.structure
    found = tables(*model)
    found.assumed = assumed_rows(*model, variant.sizes, found.nodes)
    return found


@query()
def table_csv(
    session: Session, *, table: Literal["nodes", "weights", "size"], variant: Variant = DEFAULT_VARIANT
) -> bytes:
    from viewer.cost.answers import NodeRow
    from viewer.cost.byte_tree import byte_tree
    from viewer.cost.file_rows import SizeRow, StoredWeightRow, size_rows, stored_weight_rows
    from viewer.cost.tables import tables
    from viewer.export.csv_table import csv_table

    document, keys, structure = session.document, session.keys, session.structure
    if table == "size":
        return csv_table(SizeRow, size_rows(byte_tree(document, keys, structure).root))
    found = tables(document, session.shapes_for(variant), keys, structure)
    if table == "nodes":
        return csv_table(NodeRow, [*found.nodes, *filter(None, [found.unlisted])])
    root = byte_tree(document, keys, structure).root
    return csv_table(StoredWeightRow, stored_weight_rows(found.weights, root))


@query()
def summary(session: Session, *, as_json: bool, variant: Variant = DEFAULT_VARIANT) -> bytes:
    from viewer.cost.overview import summarize
    from viewer.export.info_text import info_text
    from viewer.queries.usage import usage_summary

    found = summarize(
        session.document, session.shapes_for(variant), session.keys, session.structure, variant.sizes
    )
    found |= usage_summary(session, variant)
    return to_json(found, indented=True) if as_json else info_text(found).encode(errors="replace")
