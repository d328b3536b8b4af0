"""Converts Markdown to a tree of plain data, so that the page can show it without parsing any HTML."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

Tree = list[str | dict[str, Any]]
"""A list of texts and elements. An element has `tag` and `children`, and may have `href` or `start`."""

_DEEPEST = 20
_SAFE_LINKS = ("https://", "http://", "mailto:")


def markdown_tree(text: str, *, has_formulas: bool = False) -> Tree:
    """Parse Markdown. Raw HTML stays text, an image becomes its description, and only web and mail links
    stay.

    With `has_formulas`, single asterisks are kept, because `N*C*H` is a product and not emphasis.
    """
    from markdown_it.tree import SyntaxTreeNode

    tokens = _parser().parse(text)
    # The parser bounds the nesting of blocks, but not that of emphasis.
    if any(child.level > _DEEPEST for token in tokens for child in token.children or ()):
        return [{"tag": "pre", "children": [text]}]
    return _children(SyntaxTreeNode(tokens), has_formulas)


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _children(node: SyntaxTreeNode, has_formulas: bool) -> Tree:
    return [piece for child in node.children for piece in _convert(child, has_formulas) if piece]


def _convert(node: SyntaxTreeNode, has_formulas: bool) -> Tree:
    if node.type in ("text", "text_special"):
        return [node.content]
    if node.type == "softbreak":
        return ["\n"]
    if node.type == "code_inline":
        return [{"tag": "code", "children": [node.content]}]
    if node.type in ("fence", "code_block"):
        return [{"tag": "pre", "children": [node.content.rstrip("\n")]}]
    children = _children(node, has_formulas)
    if node.type == "em" and has_formulas:
        return [node.markup, *children, node.markup]
    if node.type == "link":
        href = str(node.attrs["href"])
        is_safe = href.lower().startswith(_SAFE_LINKS)
        return [{"tag": "a", "href": href, "children": children}] if is_safe else children
    if node.type in ("inline", "image") or node.hidden:
        return children
    start = {"start": str(node.attrs["start"])} if "start" in node.attrs else {}
    return [{"tag": node.tag, "children": children, **start}]
