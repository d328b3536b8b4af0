"""The `viewer` command. Each subcommand is a module with `add_flags` and `run`, named in `arguments.py`."""

import sys
from contextlib import nullcontext
from importlib import import_module

from viewer.cli import progress
from viewer.cli.output import discard, print_message, set_up_streams
from viewer.errors import ViewerError, is_disk_full, no_room

_FAILED = 2
_INTERRUPTED = 130


def main(words: list[str] | None = None) -> int:
    set_up_streams()
    try:
        return _run(sys.argv[1:] if words is None else words)
    except ViewerError as error:
        print_message(f"viewer: {error.message}")
        return _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        if not is_disk_full(error):
            raise
        discard(sys.stdout)
        print_message(f"viewer: {no_room().message}")
        return _FAILED


def _run(words: list[str]) -> int:
    # Imported here, where an early Ctrl+C is caught.
    from viewer.settings import Settings
    from viewer.workers.pool import Pool

    settings = Settings.from_environment()
    pool = Pool(settings)
    try:
        # Start the worker first, because its imports are the longest part of most commands.
        pool.warm()
        from viewer.cli.arguments import parse
        from viewer.cli.models import resolve_addresses

        arguments = parse(words)
        command = import_module(f"viewer.cli.{arguments.command}")
        is_server = arguments.command == "serve" or getattr(arguments, "open", False)
        with nullcontext() if is_server else progress.shown(f"viewer {arguments.command}"):
            status: int = command.run(arguments, settings, pool) if resolve_addresses(arguments) else 0
        return status
    finally:
        pool.close_all()
