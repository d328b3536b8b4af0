"""`viewer check`."""

from argparse import Namespace

from viewer.cli.models import one_model
from viewer.cli.output import print_json, print_text
from viewer.cli.sizes import sizes_of
from viewer.cli.targets import target_of
from viewer.settings import Settings
from viewer.workers.pool import Pool


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    form = "json" if arguments.json else "all" if arguments.all else "text"
    target = target_of(arguments.target)
    answer = pool.run(
        one_model(arguments.model), "findings", form, arguments.weights, sizes_of(arguments), target
    )
    if arguments.json:
        print_json(answer[1:])
    else:
        print_text(answer[1:].decode())
    return int(answer[:1])
