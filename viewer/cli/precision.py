"""`viewer precision`."""

import json
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Literal

from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_report
from viewer.cli.tasks import TOLERANCE, add_input_flags, run_with_inputs
from viewer.queries.precision import PRECISIONS, precision
from viewer.settings import Settings
from viewer.workers.pool import Pool


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    command.add_argument("--to", choices=PRECISIONS, required=True, help="the precision to convert to")
    command.add_argument(
        "--tolerance",
        type=TOLERANCE,
        metavar="E",
        help="the outputs' largest relative error (float16: 0.01, int8: 0.05, int4: 0.1)",
    )
    add_input_flags(command)
    command.add_argument("--json", action="store_true", help="as JSON, with the names of the nodes to keep")
    command.add_argument("--all", action="store_true", help="list every row, not the first ten")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    form: Literal["json", "text", "all"] = "json" if arguments.json else "all" if arguments.all else "text"
    query = partial(precision, to=arguments.to, tolerance=arguments.tolerance, form=form)
    answer = json.loads(run_with_inputs(pool, one_model(arguments.model), query, arguments))
    print_report(answer["report"], as_json=arguments.json)
    return int(not answer["is_met"])
