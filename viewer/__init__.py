"""Look inside an ONNX model: `viewer.load(model)` reads it and `viewer.show(model)` draws it."""

# Every command and worker imports this file first, so it imports nothing until asked, not even typing.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from viewer.api.loading import json_schema, load
    from viewer.api.objects import Attribute, Graph, Model, Node, Tensor, Type, Value
    from viewer.api.showing import show
    from viewer.errors import ViewerError
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'viewer' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_HOMES.get(name, "viewer.api.objects")), name)

    def __dir__():
        return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


__all__ = [
    "Attribute",
    "Graph",
    "Model",
    "Node",
    "Tensor",
    "Type",
    "Value",
    "ViewerError",
    "json_schema",
    "load",
    "show",
]
_HOMES = {
    "ViewerError": "viewer.errors",
    "json_schema": "viewer.api.loading",
    "load": "viewer.api.loading",
    "show": "viewer.api.showing",
}
