"""`viewer reduce`."""

import json
import math
import shlex
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from viewer import atomic
from viewer.cli.arguments import number_type
from viewer.cli.destination import check_output
from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_report
from viewer.cli.tasks import TOLERANCE, add_input_flags, run_with_inputs
from viewer.errors import ViewerError
from viewer.ir.text import counted
from viewer.queries.reducing import reduce
from viewer.settings import Settings
from viewer.sources.files import limit_output
from viewer.terminal import terminal_text
from viewer.workers.pool import Pool

_SECONDS = number_type(float, lambda text: 0 < float(text) < math.inf, "a number of seconds above 0")
_LISTED_NODES = 20


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    command.add_argument(
        "-o", "--output", required=True, metavar="OUT.onnx", help="the inputs go beside it, in OUT.inputs.npz"
    )
    command.add_argument("--runtime", metavar="R", help="the runtime that fails (default: onnxruntime)")
    command.add_argument(
        "--against-runtime", metavar="R", help="the runtime whose results are right (default: onnxruntime)"
    )
    command.add_argument(
        "--tolerance",
        type=TOLERANCE,
        metavar="E",
        help="the relative error that still counts as equal (1e-4)",
    )
    command.add_argument(
        "--timeout", type=_SECONDS, default=120, metavar="S", help="a run that takes longer has hung (120)"
    )
    add_input_flags(command)
    command.add_argument("--json", action="store_true", help="as JSON")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    target, model = one_model(arguments.model), Path(arguments.output).expanduser().resolve()
    if model.suffix.lower() != ".onnx" or not model.parent.is_dir():
        raise ViewerError(
            "usage", f"{arguments.output} cannot be used: name an .onnx file in a folder that exists."
        )
    files = model, model.with_suffix(".inputs.npz")
    given = [Path(file) for file, *_ in arguments.input or ()]
    for file in files:
        check_output(pool, file, *([target] if file.exists() else ()))
        if atomic.is_one_of(given)(file):
            raise ViewerError("usage", f"{file.name} holds this run's inputs. Choose another name with -o.")
    try:
        with atomic.staging_folder(model) as folder:
            staged = [folder / file.name for file in files]
            options = {"tolerance": arguments.tolerance, "seconds": arguments.timeout}
            query = partial(reduce, model=str(staged[0]), inputs=str(staged[1]), **options)
            report = json.loads(run_with_inputs(pool, target, query, arguments))
            report["files"] = list(map(str, files)) if report["symptom"] else []
            for new, file in zip(staged, report["files"], strict=False):
                limit_output(new, [Path(target.path), *given])
                atomic.replace(new, Path(file))
    except OSError as error:
        raise atomic.cannot_write(model, error) from None
    text = (
        json.dumps(report, indent=2)
        if arguments.json
        else "\n".join(map(terminal_text, _lines(report, arguments)))
    )
    print_report(text, as_json=arguments.json)
    return int(not report["symptom"])


def _lines(report: dict[str, Any], arguments: Namespace) -> list[str]:
    runtime, against, nodes = report["runtime"], report["against_runtime"], report["nodes"]
    if not report["symptom"]:
        checked = f"no difference from {against} was found" if against else "its results were not compared"
        return [
            f"Nothing to reduce: the model runs in {runtime} on these inputs without a NaN, and {checked}.",
            *report["notes"],
            "Give the inputs that fail with -i, and the runtimes with --runtime and --against-runtime.",
        ]
    model, inputs = Path(arguments.output), Path(arguments.output).with_suffix(".inputs.npz")
    again = ["viewer", "run", str(model), "-i", str(inputs), "--runtime", runtime]
    if report["symptom"]["kind"] == "different":
        again += ["--against-runtime", against]
        again += ["--tolerance", str(arguments.tolerance)] * (arguments.tolerance is not None)
    original, trials = counted(report["original_nodes"], "node"), counted(report["trials"], "trial")
    return [
        f"Reduced {original} to {len(nodes):,} in {trials}:",
        *(f"  {node['op_type']} {node['name']}".rstrip() for node in nodes[:_LISTED_NODES]),
        *[f"  … and {len(nodes) - _LISTED_NODES:,} more"] * (len(nodes) > _LISTED_NODES),
        "",
        f"In {runtime}: {report['symptom']['message']}",
        *report["notes"],
        "",
        f"Wrote {model} and {inputs}. They hold the weights and values of these nodes. To see the failure:",
        f"  {shlex.join(again)}",
    ]
