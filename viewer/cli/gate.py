"""`viewer gate`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from viewer import atomic
from viewer.cli import progress
from viewer.cli.destination import check_output, write_file
from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_json, print_text
from viewer.errors import ViewerError
from viewer.gating.records import EXIT_STATUS, decode_report
from viewer.gating.report import report_markdown, report_text
from viewer.gating.rules import Rules, read_rules
from viewer.queries.gate import gate
from viewer.scratch import scratch_folder
from viewer.settings import Settings
from viewer.workers.pool import Pool
from viewer.workers.tasks import Task


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="NEW")
    command.add_argument("--baseline", type=model_path, metavar="OLD", help="the model to compare with")
    command.add_argument(
        "--rules", type=_path, metavar="FILE", help="a TOML file (default: no errors, a compatible interface)"
    )
    command.add_argument("--markdown", type=_path, metavar="OUT", help="write a report for a pull request")
    command.add_argument("--json", action="store_true", help="as JSON")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    rules = read_rules(arguments.rules) if arguments.rules else Rules()
    new, old = one_model(arguments.model), one_model(arguments.baseline) if arguments.baseline else None
    if output := arguments.markdown:
        if arguments.rules and atomic.is_one_of([arguments.rules])(output):
            raise ViewerError("usage", f"{output} holds the rules. Choose another name with --markdown.")
        models = filter(None, (new, old)) if output.exists() else ()  # Reading them takes time.
        check_output(pool, output, *models, flag="--markdown")
    with scratch_folder() as folder:
        task = Task(folder)

        def watch() -> None:
            state = task.progress()
            progress.report(state["doing"], state["progress"])

        request = gate(folder=str(folder), baseline=old.path if old else None, rules=rules.encoded())
        content = pool.run_alone(new, request, watch=watch)
    report = decode_report(content)
    if arguments.json:
        print_json(content)
    else:
        print_text(report_text(report))
    if output:
        write_file(output, report_markdown(report).encode(), Path(new.path))
    return EXIT_STATUS[report.verdict]


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111  Path's own raises for an unknown user.
