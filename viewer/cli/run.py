"""`viewer run`."""

import json
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Literal

from viewer import atomic
from viewer.cli.destination import check_output
from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_report
from viewer.cli.tasks import TOLERANCE, add_input_flags, run_with_inputs, saved_values
from viewer.errors import ViewerError
from viewer.queries.running import RunOutput, run_command
from viewer.settings import Settings
from viewer.sources.files import limit_output
from viewer.workers.pool import Pool


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    add_input_flags(command)
    command.add_argument(
        "--against",
        type=model_path,
        metavar="OLD",
        help="compare with this model, or with the values in an .npz file",
    )
    command.add_argument(
        "--runtime",
        metavar="R",
        help="onnxruntime (default), onnxruntime:optimized, openvino, reference, or an execution provider",
    )
    command.add_argument(
        "--against-runtime",
        metavar="R",
        help="the runtime of OLD; without --against, compare MODEL with itself",
    )
    command.add_argument(
        "--tolerance",
        type=TOLERANCE,
        metavar="E",
        help="the relative error that still counts as equal (1e-4)",
    )
    command.add_argument("-o", "--output", metavar="OUT.npz", help="save the outputs")
    command.add_argument("--value", action="append", metavar="NAME", help="with -o, save this too; repeats")
    command.add_argument(
        "--iteration",
        action="append",
        metavar="[LOOP=]N",
        help="show this iteration of a Loop or Scan, from 0; -1 is the last; repeats",
    )
    command.add_argument("--json", action="store_true", help="as JSON, with every value")
    command.add_argument("--all", action="store_true", help="list every value")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    target = one_model(arguments.model)
    models = [target]
    if arguments.against and not saved_values(arguments):
        models.append(old := one_model(arguments.against))
        target = target._replace(old=(old.path, False))
    form: Literal["json", "text", "all"] = "json" if arguments.json else "all" if arguments.all else "text"

    def run_saving_to(npz: str) -> RunOutput:
        names = tuple(arguments.value or ())
        query = partial(run_command, form=form, tolerance=arguments.tolerance, npz=npz, names=names)
        output: RunOutput = json.loads(run_with_inputs(pool, target, query, arguments))
        return output

    if output := _output(arguments):
        check_output(pool, output, *(models if output.exists() else ()))  # Reading them takes time.
        try:
            with atomic.staging_folder(output) as folder:
                answer = run_saving_to(str(staged := folder / output.name))
                # After a failure, replace an earlier file only if values were requested by name.
                if not answer["has_failed"] or arguments.value:
                    limit_output(staged, [Path(each.path) for each in models])
                    atomic.replace(staged, output)
        except OSError as error:
            raise atomic.cannot_write(output, error) from None
    else:
        answer = run_saving_to("")
    print_report(answer["report"], as_json=arguments.json)
    return int(not answer["is_clean"])


def _output(arguments: Namespace) -> Path | None:
    if not arguments.output:
        if arguments.value:
            raise ViewerError("usage", "--value names what to save. Add -o OUT.npz.")
        return None
    path = Path(arguments.output).expanduser().resolve()
    if path.suffix.lower() != ".npz" or not path.parent.is_dir() or path.is_dir():
        raise ViewerError(
            "usage", f"{arguments.output} cannot be used: name an .npz file in a folder that exists."
        )
    if any(path == Path(file).resolve() for file, *_ in arguments.input or ()):
        raise ViewerError(
            "usage", f"{arguments.output} holds this run's inputs. Choose another name with -o."
        )
    if (saved := saved_values(arguments)) and path == saved.resolve():
        raise ViewerError(
            "usage", f"{arguments.output} holds the values to compare with. Choose another name with -o."
        )
    return path
