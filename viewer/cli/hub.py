"""Download `hf://ORG/REPO/FILE`, and its data files, into the Hugging Face cache."""

import json
import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from viewer.cli.output import print_message
from viewer.errors import ViewerError, install_command
from viewer.queries import viewing
from viewer.sources.files import data_path
from viewer.workers.pool import ModelRef, Pool

# The grammar of huggingface_hub's parse_hf_uri. That needs release 1.13, which transformers 4 cannot use.
_ADDRESS = re.compile(
    r"(?i:hf)://(?:(?P<type>model|dataset|space|kernel|bucket)s/)?+(?P<name>[^/@]+/[^/@]+)"
    r"(?:@(?P<revision>refs/pr/\d+|refs/convert/[\w.-]+|[^/]+))?(?:/(?P<file>.*))?"
)
_FILES_NAMED = 8


class Repository(NamedTuple):
    name: str
    type: str
    revision: str | None

    def __str__(self) -> str:
        return self.name if self.type == "model" else f"{self.type}s/{self.name}"


def parse_address(address: str) -> tuple[Repository, str]:
    """Split an address into its repository and the path inside it, which may be empty."""
    parts = _ADDRESS.fullmatch(address)
    if not parts or ".." in address.split("/"):
        raise ViewerError("usage", f"{address} names no file. Write hf://ORG/REPO/FILE.")
    if parts["type"] == "bucket":
        raise ViewerError("usage", f"{address} is in a bucket. Download it first, with `hf buckets cp`.")
    revision = parts["revision"] and unquote(parts["revision"])
    file = posixpath.normpath(parts["file"]) if parts["file"] else ""
    return Repository(parts["name"], parts["type"] or "model", revision), file


def download(address: str, pool: Pool) -> Path:
    repository, file = parse_address(address)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        import huggingface_hub  # noqa: F401
    except ImportError:
        message = (
            f"Opening hf:// addresses needs huggingface_hub. Install it: {install_command('huggingface_hub')}"
        )
        raise ViewerError("missing_extra", message) from None

    model = _fetch(repository, file) if file else None
    if model is None:
        cause = f"{repository} has no file {file}." if file else f"{address} names no file."
        raise ViewerError("unreadable", f"{cause} {_advice(repository)}")
    # The cache's folder is named after the commit. The data must come from the same one.
    commit = repository._replace(revision=model.parents[file.count("/")].name)
    for location in json.loads(pool.run(ModelRef(str(model)), viewing.read()))["missing"]:
        data = data_path(Path(file), location).as_posix()
        try:
            if _fetch(commit, data) is None:
                print_message(f"viewer: {repository} has no file {data}. Its weights are missing.")
        except _NotCachedError as error:
            print_message(f"viewer: The weights are missing. {error.message}")
    return model


class _NotCachedError(ViewerError):
    """The Hub cannot be reached, and the file was not downloaded before."""


def _fetch(repository: Repository, file: str) -> Path | None:
    """Download a file, or return None if it does not exist. huggingface_hub draws the progress bar."""
    from huggingface_hub import errors, hf_hub_download

    name, kind, revision = repository
    try:
        return Path(hf_hub_download(name, file, repo_type=kind, revision=revision))
    except errors.GatedRepoError:
        message = f"{repository} is gated. Accept its terms on its page, then run `hf auth login`."
    except errors.RepositoryNotFoundError:
        message = f"There is no repository {repository}. Check the name; if private, run `hf auth login`."
    except errors.RevisionNotFoundError:
        message = f"{repository} has no revision {revision}. Check the branch, tag or commit."
    except errors.LocalEntryNotFoundError:
        message = (
            f"Hugging Face cannot be reached, and {file} of {repository} is not in the cache. "
            "Check the connection, and that HF_HUB_OFFLINE is not set."
        )
        raise _NotCachedError("unreadable", message) from None
    except errors.EntryNotFoundError:
        return None
    except errors.HFValidationError:
        message = f"{repository} is not a repository's name. Write hf://ORG/REPO/FILE."
    except Exception as error:  # The HTTP client's errors differ between releases, and share no base.
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        message = f"{file} of {repository} could not be downloaded: {reason}. Try again."
    raise ViewerError("unreadable", message)


def _advice(repository: Repository) -> str:
    from huggingface_hub import list_repo_files

    try:
        files = list_repo_files(repository.name, repo_type=repository.type, revision=repository.revision)
    except Exception:  # The list only improves the error message.
        return f"Check the path, and write hf://{repository}/FILE."
    if not (models := [name for name in files if name.endswith(".onnx")]):
        return "The repository holds no .onnx file: look for an ONNX export of the model."
    more = f" and {len(models) - _FILES_NAMED} more" if models[_FILES_NAMED:] else ""
    return f"Write hf://{repository}/FILE with one of {', '.join(models[:_FILES_NAMED])}{more}."
