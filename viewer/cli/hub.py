"""Download `hf://ORG/REPO/FILE`, and its data files, into the Hugging Face cache."""

import json
import os
import posixpath
import re
import sys
from pathlib import Path

from viewer.errors import ViewerError, install_command
from viewer.workers.pool import Pool, Target

_ADDRESS = re.compile(r"hf://([^/@]+/[^/@]+)(?:@(refs/pr/\d+|[^/]+))?(?:/(.*))?", re.IGNORECASE)
_FILES_NAMED = 8


def download(address: str, pool: Pool) -> Path:
    parts = _ADDRESS.fullmatch(address)
    if not parts or ".." in address.split("/"):
        raise ViewerError("usage", f"{address} names no file. Write hf://ORG/REPO/FILE.")
    repository, revision, file = parts.groups()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        import huggingface_hub  # noqa: F401
    except ImportError:
        message = (
            f"Opening hf:// addresses needs huggingface_hub. Install it: {install_command('huggingface_hub')}"
        )
        raise ViewerError("missing_extra", message) from None

    file = file and posixpath.normpath(file)
    model = _fetch(repository, revision, file) if file else None
    if not file or model is None:
        cause = f"{repository} has no file {file}." if file else f"{address} names no file."
        raise ViewerError("unreadable", f"{cause} {_advice(repository, revision)}")
    # The cache's folder is named after the commit. The data must come from the same one.
    commit = model.parents[file.count("/")].name
    for location in json.loads(pool.run(Target(str(model)), "read"))["missing"]:
        data = posixpath.normpath(posixpath.join(posixpath.dirname(file), location.replace("\\", "/")))
        if _fetch(repository, commit, data) is None:
            print(f"viewer: {repository} has no file {data}. Its weights are missing.", file=sys.stderr)
    return model


def _fetch(repository: str, revision: str | None, file: str) -> Path | None:
    """None if the repository has no such file. huggingface_hub draws the progress bar."""
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=revision))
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
    except errors.EntryNotFoundError:
        return None
    except errors.HFValidationError:
        message = f"{repository} is not a repository's name. Write hf://ORG/REPO/FILE."
    except Exception as error:  # The HTTP client's errors differ between releases, and share no base.
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        message = f"{file} of {repository} could not be downloaded: {reason}. Try again."
    raise ViewerError("unreadable", message)


def _advice(repository: str, revision: str | None) -> str:
    from huggingface_hub import list_repo_files

    try:
        models = [name for name in list_repo_files(repository, revision=revision) if name.endswith(".onnx")]
    except Exception:  # The list is only a courtesy.
        return f"Check the path, and write hf://{repository}/FILE."
    if not models:
        return "The repository holds no .onnx file: look for an ONNX export of the model."
    more = f" and {len(models) - _FILES_NAMED} more" if models[_FILES_NAMED:] else ""
    return f"Write hf://{repository}/FILE with one of {', '.join(models[:_FILES_NAMED])}{more}."
