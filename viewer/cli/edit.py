"""`viewer edit`."""

import json
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from viewer.api import edits
from viewer.cli import edit_words as read
from viewer.cli import replace_words as replacing
from viewer.cli import wiring_words as wiring
from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_message, print_text
from viewer.queries import editing
from viewer.settings import Settings
from viewer.terminal import terminal_text
from viewer.workers.pool import Pool

_VERDICTS = {
    "verified": "Verified.",
    "incomplete": "Not fully verified.",
    "faulty": "Written with a fault.",
    "skipped": "Not verified, because of --no-verify.",
}


class _Collect(Action):
    """Keeps the edits of all flags in one list, in the order given."""

    def __call__(self, _: ArgumentParser, arguments: Namespace, words: Any, *__: object) -> None:
        edit = self.const(*words)
        is_whole = self.const is read.described
        arguments.edits = [*arguments.edits, edit] if is_whole else read.joined(arguments.edits, edit)


def add_file_flags(command: ArgumentParser) -> None:
    """Add the arguments that `edit` and `extract` share."""
    command.add_argument("model", type=model_path, metavar="MODEL")
    command.add_argument("-o", "--output", required=True, metavar="OUT", help="the new file")
    purpose = "write the copy without checking, loading or running it"
    command.add_argument("--no-verify", dest="verify", action="store_false", help=purpose)


def add_flags(command: ArgumentParser) -> None:
    add_file_flags(command)
    command.set_defaults(edits=[])
    group = command.add_argument_group("edits", "Each may repeat. They are applied in the order given.")

    def flag(name: str, words: str, describe: Callable[..., edits.Edit], purpose: str) -> None:
        """Add an edit's flag. `describe` takes one string for each placeholder in `words`."""
        names = tuple(words.split())
        group.add_argument(
            name, action=_Collect, nargs=len(names), metavar=names or None, const=describe, help=purpose
        )

    flag("--rename", "OLD=NEW", read.rename, "rename a node, value, input, output or symbol")
    flag("--set-attribute", "NODE NAME=VALUE", read.set_attribute, "set an attribute, as in pads=1,1,1,1")
    flag("--delete-attribute", "NODE NAME", edits.delete_attribute, "delete an attribute, to use its default")
    flag("--dim", "NAME=N", read.dim, "fix a symbol's size, as in batch=1")
    flag("--shape", "INPUT=DIMS", read.shape, "set an input's dims, as in image=batch,3,224,224")
    flag("--input-value", "INPUT=VALUE", read.input_value, "make an input a constant; remove dead branches")
    flag("--dynamic", "AXIS=NAME", read.dynamic, "name an axis of every input; of one: INPUT:AXIS=NAME")
    flag("--add-output", "VALUE", edits.add_output, "make a value an output")
    flag("--remove-output", "VALUE", edits.remove_output, "remove a value from the outputs")
    flag("--remove-node", "NODE", read.remove_node, "remove a node; its consumers read its input")
    flag("--bypass", "NODE INPUT", read.remove_node, "remove a node; its consumers read INPUT")
    for name, head, describe, purpose in (
        ("--insert", "VALUE OP", wiring.insert, "insert a node after a value, with operands and NAME=VALUE"),
        ("--insert-before", "NODE VALUE OP", wiring.insert_before, "insert a node for one consumer only"),
        ("--join", "SECOND", wiring.join, "append a second model, whose inputs read the outputs"),
    ):
        metavar = head, "OUTPUT=INPUT" if describe is wiring.join else "ARGUMENT"
        group.add_argument(name, action=_Collect, nargs="+", metavar=metavar, const=describe, help=purpose)
    flag("--rewire", "NODE INPUT VALUE", edits.rewire, "make an input of a node read another value")
    flag("--set-constant", "NAME VALUES", edits.set_constant, "set a constant to values or to a .npy file")
    flag("--set-input", "NODE INPUT VALUES", wiring.set_input, "give one input of a node its own constant")
    for name, count, metavars, parse, purpose in (
        (
            "--replace",
            "+",
            ("NODES OP", "ARGUMENT"),
            replacing.replace,
            "replace nodes or groups with one operator",
        ),
        (
            "--replace-pattern",
            "+",
            ("PATTERN", "OP ARGUMENT"),
            replacing.replace_pattern,
            "replace each match, as of LayerNorm",
        ),
        (
            "--float16",
            "*",
            ("KEEP",),
            replacing.float16,
            "convert to float16, but for these nodes or a .json list",
        ),
    ):
        group.add_argument(name, action=_Collect, nargs=count, metavar=metavars, const=parse, help=purpose)
    flag("--element-type", "NAME=TYPE", replacing.element_type, "change an input's or output's element type")
    flag("--nhwc", "INPUT", edits.make_nhwc, "make an NCHW input NHWC")
    flag("--set-metadata", "KEY=VALUE", read.set_metadata, "set an entry of the model's metadata")
    flag("--delete-metadata", "KEY", edits.delete_metadata, "delete an entry of the model's metadata")
    flag("--set-field", "FIELD=VALUE", read.set_field, "set doc_string, model_version, producer_name...")
    flag("--store-shapes", "", edits.store_shapes, "write the inferred shapes into the file")
    flag(
        "--remove-initializer-inputs",
        "",
        edits.remove_initializer_inputs,
        "remove initializers from the inputs, so that they are constants",
    )
    flag("--remove-waste", "", edits.remove_waste, "remove all the waste that `viewer check` finds")
    flag("--remove-only", "RULE", edits.remove_waste, "remove the waste of one rule, such as dead-node")
    flag("--fold-batch-norm", "", edits.fold_batch_norm, "fold BatchNormalization into the weights before it")
    flag("--simplify", "", edits.simplify, "simplify with onnxslim")
    flag("--edit", "JSON", read.described, "apply an edit given as JSON, as the HTTP API takes it")
    flag("--opset", "N", read.convert_opset, "convert to this opset of the standard domain")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    model, output = one_model(arguments.model), Path(arguments.output).expanduser().absolute()
    request = editing.edit(described=json.dumps(arguments.edits), output=str(output), verify=arguments.verify)
    report = json.loads(pool.run(model, request))
    verdict = " ".join([_VERDICTS[report["verdict"]], *report["verification"]])
    lines = [*report["done"], verdict, report["size"], *(f"Wrote {file}" for file in report["files"])]
    print_text("\n".join(map(terminal_text, lines)))
    for warning in report["warnings"]:
        print_message(f"viewer: warning: {warning}")
    return 0
