"""The arguments that say which model to read: its path, and the sizes of `--dim` and `--shape`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from viewer.errors import ViewerError
from viewer.queries.contents import contents, has_several
from viewer.queries.variant import Variant, read_variant
from viewer.sources.members import file_of
from viewer.sources.remote import is_address
from viewer.workers.pool import ModelRef, Pool


class Address(str):
    """A URL or an hf:// address, until it is resolved."""


def model_path(text: str) -> Path | Address:
    """Resolve a path, except for a final symbolic link, because the data files are beside the link."""
    if is_address(text):
        return Address(text)
    try:
        path = Path(text).expanduser()
        return path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    except (OSError, RuntimeError) as error:
        raise ArgumentTypeError(f"{text} cannot be opened: {error}") from None


def resolve_addresses(arguments: Namespace) -> bool:
    """Replace each address among the arguments with the path that stands for it.

    Return False if nothing is left to do, because `viewer info` has listed a repository.
    """

    def local(argument: object) -> object:
        if isinstance(argument, list):
            return [local(each) for each in argument]
        if isinstance(argument, Address):
            from viewer.cli.addresses import path_for

            return path_for(argument)
        return argument

    if arguments.command == "info" and isinstance(arguments.model, Address):
        from viewer.cli.addresses import list_repository

        return not list_repository(arguments)
    vars(arguments).update({name: local(argument) for name, argument in vars(arguments).items()})
    return True


def models_in(path: Path) -> list[Path]:
    """List the models in a folder, or else the file itself."""
    if path.is_dir():
        from viewer.formats.choose import model_files
        from viewer.sources.sniff import explain_folder

        if found := model_files(path):
            return found
        message = explain_folder(path) or f"The folder {path} holds no model. Name a model file."
        raise ViewerError("unreadable", message)
    if not file_of(path).exists():
        raise ViewerError("unreadable", f"{path} does not exist. Check the path.")
    return [path]


def models_in_file(file: Path, pool: Pool) -> list[Path]:
    """List the readable models of an archive that holds several, or else the file itself."""
    model = ModelRef(str(file))
    if file_of(file) != file or not pool.run_decoded(model, has_several())["several"]:
        return [file]
    found = pool.run_decoded(model, contents(paths=(model.path,), confine=False))["models"]
    return [Path(each["path"]) for each in found if not each["problem"]] or [file]


def one_model(path: Path) -> ModelRef:
    first, *others = models_in(path)
    if others:
        raise ViewerError("usage", f"{path} holds {len(others) + 1} models. Name one, such as {first}.")
    return ModelRef(str(first))


def add_size_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "--dim", action="append", metavar="NAME=N", help="give a symbol a size, as in batch=1; repeats"
    )
    command.add_argument(
        "--shape",
        action="append",
        metavar="INPUT=DIMS",
        help="replace an input's dims, as in image=1,3,224,224; repeats",
    )
    command.add_argument(
        "--input-value",
        action="append",
        metavar="INPUT=VALUE",
        help="fix a small input, as in use_cache_branch=true or ids=101,2023,102; repeats",
    )


def sizes_of(arguments: Namespace) -> Variant:
    """Parse the shape overrides that `--dim`, `--shape` and `--input-value` give."""
    return read_variant(arguments.dim or (), arguments.shape or (), arguments.input_value or ())
