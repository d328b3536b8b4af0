"""`viewer info`."""

from argparse import ArgumentParser, Namespace

from viewer.cli.models import model_path, one_model
from viewer.cli.output import print_json, print_text
from viewer.cli.sizes import add_size_flags, sizes_of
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
    elif arguments.json:
        print_json(pool.run(target, cost.summary(as_json=True, variant=sizes)))
    else:
        print_text(pool.run(target, cost.summary(as_json=False, variant=sizes)).decode())
    return 0
