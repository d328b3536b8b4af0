import json

import psutil
import pytest

from tests import build
from tests.build import node, port
from tests.serving import run_viewer
from viewer.errors import ViewerError
from viewer.queries import shapes, viewing
from viewer.queries.variant import DEFAULT_VARIANT, Variant, read_variant
from viewer.settings import Settings
from viewer.workers.pool import ModelRef, Pool
from viewer.workers.refining import run_refined


def doubling(folder, axis=1):
    model = build.model([node("Concat", "x x", "y", axis=axis)], [port("x", ("batch", "n"))])
    return build.save(model, folder)


@pytest.fixture
def pool():
    made = Pool(Settings())
    yield made
    made.close_all()


def test_settings_are_read_in_one_order_whatever_their_names_hold():
    assert read_variant(["n=1", "b = 0", "n=2"], ["a=b:0=1,3", "s=[]", "i=2x4"]) == Variant(
        (("b", 0), ("n", 2)),
        (("a=b:0", (1, 3)), ("i", (2, 4)), ("s", ())),
    )


@pytest.mark.parametrize("text", ["n", "=1", "n=", "n=-1", "n=1.5", "n=1,2", "n=²", f"n={2**63}"])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(ViewerError, match="NAME=N"):
        read_variant([text], [])


def test_only_overridden_sizes_need_the_background_worker(pool, tmp_path):
    target, before = ModelRef(str(doubling(tmp_path))), len(psutil.Process().children())
    run_refined(pool, target, shapes.refined(variant=DEFAULT_VARIANT))
    assert len(psutil.Process().children()) == before + 1
    assert b"[batch, ?]" not in pool.run(target, viewing.details(key="v:y", variant=DEFAULT_VARIANT))
    for n in (1, 2, 3, 4, 5, 1):  # More than are kept.
        details = run_refined(
            pool, target, viewing.details(key="v:y", variant=read_variant(["batch=9", f"n={n}"], []))
        )
        assert f"float32[9, {2 * n}]".encode() in details


def test_shapes_of_an_older_file_are_not_adopted(pool, tmp_path):
    target, sizes = ModelRef(str(doubling(tmp_path))), read_variant([], ["x=1,5"])
    snapshot = pool.run(target, shapes.take_snapshot(variant=sizes))
    doubling(tmp_path, axis=-2)
    pool.run(target, shapes.restore_snapshot(variant=sizes, snapshot=snapshot))
    assert b"float32[2, 5]" in run_refined(pool, target, viewing.details(key="v:y", variant=sizes))


def test_commands_take_sizes(tmp_path):
    path = doubling(tmp_path)
    assert "float32[3, 8]" in run_viewer("info", path, "--dim", "batch=3", "--dim", "n=4").stdout
    exported = json.loads(run_viewer("export", path, "-o", "-", "--shape", "x=5,6").stdout)
    assert "[5, 12]" in json.dumps(exported)
    refused = run_viewer("info", path, "--dim", "bach=3")
    assert (refused.returncode, "batch" in refused.stderr) == (2, True)
