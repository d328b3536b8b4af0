"""Look inside an ONNX model: `viewer.load(model)` reads it and `viewer.show(model)` draws it."""

# Every command and worker imports this file first, so it imports nothing until asked, not even typing.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from viewer.api import edits
    from viewer.api.checks import check, diff, gate, info
    from viewer.api.loading import json_schema, load
    from viewer.api.objects import Attribute, Graph, Model, Node, Tensor, Type, Value
    from viewer.api.results import Check, Diff, Gate, Info
    from viewer.api.saving import Saved, extract, save
    from viewer.api.showing import show
    from viewer.errors import ViewerError
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'viewer' has no attribute {name!r}")
        from importlib import import_module

        if name == "edits":
            return import_module("viewer.api.edits")
        return getattr(import_module(_HOMES.get(name, "viewer.api.objects")), name)

    def __dir__():
        return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


__all__ = [
    "Attribute",
    "Check",
    "Diff",
    "Gate",
    "Graph",
    "Info",
    "Model",
    "Node",
    "Saved",
    "Tensor",
    "Type",
    "Value",
    "ViewerError",
    "check",
    "diff",
    "edits",
    "extract",
    "gate",
    "info",
    "json_schema",
    "load",
    "save",
    "show",
]
_HOMES = {
    **dict.fromkeys(("check", "diff", "gate", "info"), "viewer.api.checks"),
    **dict.fromkeys(("Check", "Diff", "Gate", "Info"), "viewer.api.results"),
    "Saved": "viewer.api.saving",
    "ViewerError": "viewer.errors",
    "extract": "viewer.api.saving",
    "json_schema": "viewer.api.loading",
    "load": "viewer.api.loading",
    "save": "viewer.api.saving",
    "show": "viewer.api.showing",
}
