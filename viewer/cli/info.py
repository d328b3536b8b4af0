"""`viewer info`."""

from argparse import ArgumentParser, Namespace

from viewer.cli.models import add_size_flags, model_path, one_model, sizes_of
from viewer.cli.output import print_json, print_report
from viewer.queries import cost
from viewer.settings import Settings
from viewer.workers.pool import Pool


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    form = command.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="as JSON")
    form.add_argument("--csv", choices=("nodes", "weights"), help="print that table as CSV instead")
    add_size_flags(command)


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    target, sizes = one_model(arguments.model), sizes_of(arguments)
    if arguments.csv:
        print_json(pool.run(target, cost.table_csv(table=arguments.csv, variant=sizes)).rstrip(b"\n"))
    else:
        summary = pool.run(target, cost.summary(as_json=arguments.json, variant=sizes))
        print_report(summary.decode(), as_json=arguments.json)
    return 0
