"""What follows from a query's declaration: its route, its worker, its caching and its imports."""

import json
import subprocess
import sys

import pytest

from tests.serving import ROOT
from tests.small_models import chain, with_external_weight
from viewer.errors import ViewerError
from viewer.queries import cost, findings, viewing
from viewer.queries.comparison import ComparisonSession
from viewer.queries.query import unpack_request
from viewer.queries.session import Session
from viewer.queries.variant import Variant
from viewer.settings import Settings
from viewer.workers.pool import ModelRef, Pool
from viewer.workers.result_cache import ResultCache


def test_declarations_and_routes_import_nothing_heavy():
    code = """
import importlib, pathlib, sys
import viewer.queries, viewer.web.app
for file in pathlib.Path(viewer.queries.__file__).parent.glob("*.py"):
    if b"@query(" in file.read_bytes():  # Only workers import the others.
        importlib.import_module("viewer.queries." + file.stem)
print(sorted({"onnx", "numpy", "msgspec", "cachetools", "viewer.ir"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"


def test_a_request_reaches_a_worker_with_its_variant():
    variant = Variant(dims=(("batch", 2),), run="abc")
    request = unpack_request(viewing.details(key="v:y", variant=variant).packed())
    assert request.query is viewing.details
    assert (request.arguments["key"], request.arguments["variant"].run) == ("v:y", "abc")


def test_a_comparison_answers_as_each_query_declares(tmp_path):
    paths = chain(tmp_path / "old.onnx", "Softplus"), chain(tmp_path / "new.onnx", "Relu", "Tanh")
    session = ComparisonSession(*(Session(path, False) for path in paths))
    assert b"Softplus" in viewing.scene().answer(session)
    assert [row["op_type"] for row in json.loads(cost.tables().answer(session))["nodes"]] == ["Relu", "Tanh"]
    with pytest.raises(ViewerError, match="A comparison has no findings"):
        findings.findings().answer(session)


def test_a_cached_response_loads_no_model_until_a_file_changes(tmp_path):
    query = cost.overview
    model, pool = ModelRef(str(with_external_weight(tmp_path / "m.onnx", "w.bin"))), Pool(Settings())
    cache = ResultCache(pool)
    try:
        first = cache.run(model, query())
        pool.close(model)
        assert cache.run(model, query()) == first
        assert not pool.is_open(model)
        (tmp_path / "w.bin").unlink()
        cache.run(model, query())
        assert pool.is_open(model)
    finally:
        pool.close_all()
