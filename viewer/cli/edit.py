"""`viewer edit`."""

from __future__ import annotations

import json
import sys
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from viewer.cli.models import one_model
from viewer.cli.output import print_text
from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.workers.pool import Pool

Edit = dict[str, Any]


class _Collect(Action):
    """Keeps the edits of all flags in one list, in the order given."""

    def __call__(self, _: ArgumentParser, arguments: Namespace, words: Any, *__: object) -> None:
        given = [] if words is None else [words] if isinstance(words, str) else words
        arguments.edits = [*arguments.edits, self.const(*given)]


def add_edit_flags(command: ArgumentParser) -> None:
    command.add_argument("-o", "--output", required=True, metavar="OUT", help="the new file")
    command.set_defaults(edits=[])
    group = command.add_argument_group("edits", "Each may repeat. They are applied in the order given.")

    def flag(name: str, words: str, describe: Callable[..., Edit], purpose: str) -> None:
        """`describe` takes as many texts as `words` names."""
        names = tuple(words.split())
        group.add_argument(
            name, action=_Collect, nargs=len(names), metavar=names or None, const=describe, help=purpose
        )

    flag("--set-metadata", "KEY=VALUE", _set_metadata, "set an entry of the model's metadata")
    flag("--remove-waste", "", _remove_waste, "remove all the waste that `viewer check` finds")
    flag("--remove-only", "RULE", _remove_waste, "remove the waste of one rule, such as dead-node")
    flag("--simplify", "", lambda: {"edit": "simplify"}, "simplify with onnxslim")
    flag("--opset", "N", _convert_opset, "convert to this opset of the standard domain")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    model, output = one_model(arguments.model), Path(arguments.output).expanduser().absolute()
    report = json.loads(pool.run(model, "edit", json.dumps(arguments.edits), str(output)))
    print_text("\n".join([*report["done"], *(f"Wrote {file}" for file in report["files"])]))
    for warning in report["warnings"]:
        print(f"viewer: warning: {warning}", file=sys.stderr)
    return 0


def _set_metadata(text: str) -> Edit:
    key, is_split, value = text.partition("=")
    if not is_split:
        raise ViewerError("usage", f"Write KEY=VALUE, not {text!r}.")
    return {"edit": "set_metadata", "key": key, "value": value}


def _remove_waste(*rules: str) -> Edit:
    return {"edit": "remove_waste", "rules": rules}


def _convert_opset(text: str) -> Edit:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ViewerError("usage", f"--opset takes a whole number, such as 17, not {text!r}.")
    return {"edit": "convert_opset", "opset": int(text)}
