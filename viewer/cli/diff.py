"""`viewer diff`."""

from argparse import Namespace

from viewer.cli.models import one_model
from viewer.cli.output import print_json, print_text
from viewer.settings import Settings
from viewer.workers.pool import Pool


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    old, new = one_model(arguments.old), one_model(arguments.new)
    if arguments.open:
        from viewer.cli import serve
        from viewer.cli.arguments import parse

        return serve.run(parse(["serve", "--compare", old.path, new.path]), settings, pool)
    reply = pool.run(new, "diff", old.path, arguments.json, arguments.all, not arguments.no_weights)
    status, _, report = reply.partition(b" ")
    if arguments.json:
        print_json(report)
    else:
        print_text(report.decode())
    return int(status)
