"""A model in a cell's output: standalone HTML, which works on a remote kernel and once saved."""

from __future__ import annotations

from importlib import import_module

from viewer.api.given import Given
from viewer.api.loading import opened
from viewer.errors import ViewerError
from viewer.queries import exports
from viewer.queries.variant import Variant

_WITHOUT_HTML = "A model's graph. To see it, trust this notebook, or call viewer.show(..., inline=False)."


def show_inline(model: Given, sizes: Variant, *, height: int, weights: bool) -> None:
    try:
        display = import_module("IPython.display").display
    except ImportError:
        message = "Showing a model inline needs IPython. Install it: pip install ipython"
        raise ViewerError("missing_extra", message) from None
    with opened(model) as (pool, target):
        page = pool.run(target, exports.standalone_html(variant=sizes, weights=weights))
    display({"text/html": _frame(page.decode(), height), "text/plain": _WITHOUT_HTML}, raw=True)


def _frame(page: str, height: int) -> str:
    """Wrap the page in a sandboxed iframe, so that it cannot reach the notebook or its kernel."""
    quoted = page.replace("&", "&amp;").replace('"', "&quot;").replace("<", "&lt;")
    return (
        '<iframe title="A model\'s graph" sandbox="allow-scripts allow-downloads" allow="fullscreen" '
        f'style="box-sizing: border-box; width: 100%; height: {int(height)}px; '
        f'border: 1px solid #8884; border-radius: 6px" srcdoc="{quoted}"></iframe>'
    )
