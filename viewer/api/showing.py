"""`viewer.show`."""

from __future__ import annotations

import sys

from viewer.api.given import Dims, Given, Shapes, plain_sizes


def show(
    model: Given,
    *,
    dims: Dims | None = None,
    shapes: Shapes | None = None,
    inline: bool | None = None,
    height: int = 640,
    weights: bool = False,
    block: bool | None = None,
) -> str | None:
    """Draw a model: in the cell's output in a notebook, else in the browser.

    `model`, `dims` and `shapes` are as for `load`. `inline=False` uses the browser from a notebook too.

    Inline, the output is a page `height` pixels high that needs no server and is saved with the
    notebook. It holds no weights unless `weights` is true. Nothing is returned.

    In the browser, the page comes from a server on this computer that ends with the process, and its
    address, which signs a browser in, is returned. A script waits here until Ctrl+C; an interactive
    session goes on. `block` overrides that.
    """
    sizes = plain_sizes(dims, shapes)
    if _is_notebook() if inline is None else inline:
        from viewer.api.notebook import show_inline

        show_inline(model, sizes, height=height, weights=weights)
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
