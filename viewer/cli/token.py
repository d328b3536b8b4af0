"""`viewer token`: prints the access token, for a script."""

from argparse import ArgumentParser, Namespace

from viewer.cli.output import print_text
from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.store.token import store_folder
from viewer.web.admission import token_for
from viewer.workers.pool import Pool


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("--data-dir", metavar="DIR", help="the server's, if it was given one")
    command.add_argument("--header", action="store_true", help="print an HTTP header, for `curl -H @-`")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    folder = store_folder(arguments.data_dir or settings.data_dir)
    token, file = token_for(settings, folder)
    if not (file or settings.token):
        raise ViewerError(
            "cannot_write",
            f"No token can be kept in {folder} or in the temporary folder. "
            "Free some space, or set VIEWER_TOKEN for the server and the script.",
        )
    print_text(f"Authorization: Bearer {token}" if arguments.header else token)
    return 0
