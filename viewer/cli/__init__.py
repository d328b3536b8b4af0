"""The `viewer` command. Each subcommand is a module with `add_flags` and `run`, named in `arguments.py`."""

import os
import sys
from importlib import import_module

from viewer.errors import ViewerError, is_disk_full, no_room

_FAILED = 2
_INTERRUPTED = 130


def main(words: list[str] | None = None) -> int:
    try:
        return _run(sys.argv[1:] if words is None else words)
    except ViewerError as error:
        print(f"viewer: {error.message}", file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # As in `viewer info m.onnx | head`.
        _drop_output()
        return 0
    except OSError as error:
        if not is_disk_full(error):
            raise
        _drop_output()
        print(f"viewer: {no_room().message}", file=sys.stderr)
        return _FAILED


def _drop_output() -> None:
    """Or Python would fail to flush it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(words: list[str]) -> int:
    # Imported here, where an early Ctrl+C is caught.
    from viewer.settings import Settings
    from viewer.workers.pool import Pool

    settings = Settings.from_environment()
    pool = Pool(settings)
    try:
        # Before even the arguments are read: the worker's imports are the longest part of most commands.
        pool.warm()
        from viewer.cli.arguments import parse
        from viewer.cli.models import download_models

        arguments = parse(words)
        download_models(arguments, pool)
        status: int = import_module(f"viewer.cli.{arguments.command}").run(arguments, settings, pool)
        return status
    finally:
        pool.close_all()
