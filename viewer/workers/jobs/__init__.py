"""All that a worker can be asked. A job takes the session and plain arguments, and returns bytes."""

from collections.abc import Callable
from importlib import import_module


class _Job:
    """A function in a module of this package, which is imported when the job is first asked for."""

    def __init__(self, module: str, function: str) -> None:
        self._module, self._function = module, function

    def load(self) -> Callable[..., bytes]:
        job: Callable[..., bytes] = getattr(import_module(f"{__name__}.{self._module}"), self._function)
        return job

    def __call__(self, *arguments: object) -> bytes:
        return self.load()(*arguments)


JOBS: dict[str, Callable[..., bytes]] = {
    "read": _Job("viewing", "read"),
    "revision": _Job("viewing", "revision"),
    "scene": _Job("viewing", "scene"),
    "details": _Job("viewing", "details"),
    "index": _Job("viewing", "index"),
    "tensor": _Job("viewing", "tensor"),
    "tensor_piece": _Job("viewing", "tensor_piece"),
    "sizable": _Job("shapes", "sizable"),
    "refine": _Job("shapes", "refine"),
    "adopt": _Job("shapes", "adopt"),
    "refined": _Job("shapes", "refined"),
    "summary": _Job("cost", "summary"),
    "overview": _Job("cost", "overview"),
    "bytes": _Job("cost", "byte_tree"),
    "tables": _Job("cost", "tables"),
    "table_csv": _Job("cost", "table_csv"),
    "findings": _Job("findings", "findings"),
    "target": _Job("targets", "target"),
    "diff": _Job("diff", "diff"),
    "profile_here": _Job("profiling", "profile_here"),
    "profile_file": _Job("profiling", "profile_file"),
    "run": _Job("running", "run"),
    "run_command": _Job("running", "run_command"),
    "run_parcel": _Job("run_values", "run_parcel"),
    "adopt_run": _Job("run_values", "adopt_run"),
    "run_tensor": _Job("run_values", "run_tensor"),
    "run_tensor_piece": _Job("run_values", "run_tensor_piece"),
    "edit": _Job("editing", "edit"),
    "image_of_scene": _Job("images", "image_of_scene"),
    "image_of_view": _Job("images", "image_of_view"),
    "model_json": _Job("exports", "model_json"),
    "one_file": _Job("exports", "one_file"),
    "script": _Job("exports", "script"),
    "stripped": _Job("exports", "stripped"),
    "remaining_text": _Job("exports", "remaining_text"),
    "sample": _Job("exports", "sample"),
}
