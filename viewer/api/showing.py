"""`viewer.show`."""

from __future__ import annotations

import sys
from importlib import import_module

from viewer.api.given import Dims, Given, InputValues, Shapes, opened, plain_sizes
from viewer.errors import ViewerError
from viewer.queries import exports
from viewer.queries.variant import Variant

_WITHOUT_HTML = "A model's graph. To see it, trust this notebook, or call viewer.show(..., inline=False)."


def show(
    model: Given,
    *,
    dims: Dims | None = None,
    shapes: Shapes | None = None,
    input_values: InputValues | None = None,
    inline: bool | None = None,
    height: int = 640,
    weights: bool = False,
    block: bool | None = None,
) -> str | None:
    """Draw a model: in the cell's output in a notebook, else in the browser.

    `model`, `dims`, `shapes` and `input_values` are as for `load`. `inline=False` uses the browser from a
    notebook too.

    Inline, the output is a page `height` pixels high that needs no server and is saved with the
    notebook. It holds no weights unless `weights` is true. Nothing is returned.

    In the browser, the page comes from a server on this computer that ends with the process, and its
    address, which signs a browser in, is returned. A script waits here until Ctrl+C; an interactive
    session goes on. `block` overrides that.
    """
    sizes = plain_sizes(dims, shapes, input_values)
    if _is_notebook() if inline is None else inline:
        _show_inline(model, sizes, height=height, weights=weights)
        return None
    from viewer.api.browser import show_in_browser

    return show_in_browser(model, sizes, block=not _is_interactive() if block is None else block)


def _shell() -> object:
    """Return IPython's shell, if IPython is running."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def _is_notebook() -> bool:
    return hasattr(_shell(), "kernel")


def _is_interactive() -> bool:
    return hasattr(sys, "ps1") or bool(sys.flags.interactive) or _shell() is not None


def _show_inline(model: Given, sizes: Variant, *, height: int, weights: bool) -> None:
    """Put standalone HTML in the cell's output, which works on a remote kernel and once saved."""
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
