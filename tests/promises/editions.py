"""An edition is a folder of what one version made and answered. Every later version must still agree."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.serving import running_server

HOME = Path(__file__).with_name("editions")
EDITIONS = sorted(folder for folder in HOME.glob("*") if folder.name.isdecimal())
SERVED_PATH = Path("/models/served.onnx")
"""A file served in place. The store keeps only its path and id, so it need not exist."""


def kept(edition, name):
    return json.loads((edition / f"{name}.json").read_bytes())


def example_models(edition):
    """The old and the new one."""
    return [edition / "models" / name / f"{name}.onnx" for name in ("old", "new")]


@contextmanager
def serving_a_copy(edition):
    with TemporaryDirectory() as scratch:
        store = shutil.copytree(edition / "store", Path(scratch, "store"))
        with running_server(data_dir=store) as server:
            yield server


def broken(then, now, place=""):
    """Where `now` no longer says what `then` said. It may have more keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        gone = [f"{place}/{key} is gone" for key in then if key not in now]
        return gone + [
            each for key in then if key in now for each in broken(then[key], now[key], f"{place}/{key}")
        ]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        pairs = enumerate(zip(then, now, strict=True))
        return [each for index, pair in pairs for each in broken(*pair, f"{place}/{index}")]
    return [] if then == now else [f"{place} was {then!r} and is {now!r}"]
