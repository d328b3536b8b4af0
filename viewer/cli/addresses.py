"""Addresses among a command's arguments."""

import json
from argparse import Namespace
from pathlib import Path

from viewer.cli import progress
from viewer.cli.output import print_json, print_message, print_text
from viewer.errors import ViewerError
from viewer.formats.repository import Listed, look_up, only_model
from viewer.ir.text import bytes_text


def list_repository(arguments: Namespace) -> bool:
    """For `viewer info`, print the models of a repository that has several. Return whether it has."""
    found = look_up(arguments.model)
    if isinstance(found, Path) or not found[1:] or arguments.csv or arguments.example or arguments.dump:
        arguments.model = _chosen(found)
        return False
    if arguments.json:
        print_json(json.dumps({"models": [model._asdict() for model in found]}, indent=2).encode())
    else:
        print_text("\n".join(_rows(found)))
    return True


def path_for(address: str) -> Path:
    return _chosen(look_up(address))


def _chosen(found: Path | list[Listed]) -> Path:
    if isinstance(found, list) and found[1:]:
        for row in _rows(found):
            print_message(row)
        raise ViewerError("usage", f"That address holds {len(found)} models. Name one of them.")
    path = found if isinstance(found, Path) else only_model(found)
    progress.follow(path)
    return path


def _rows(models: list[Listed]) -> list[str]:
    return [f"{bytes_text(model.size):>9}  {model.address}" for model in models]
