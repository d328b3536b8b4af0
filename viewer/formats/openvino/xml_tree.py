"""Parse the XML of a model without expanding entities, and measure the bytes of its layers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.sources.files import DataFile
from viewer.sources.sniff import explain
from viewer.sources.text import decode_text


class DamagedError(Exception):
    """The file breaks the format's rules. The message says how, as a clause."""


class _RootReachedError(Exception):
    pass


class _StopAtRoot:
    def start(self, tag: str, attributes: object) -> NoReturn:
        raise _RootReachedError


def read_text(file: DataFile) -> str:
    if file.size > (limit := Settings.from_environment().text_mb) << 20:
        message = f"{file.path.name} is XML of more than {limit:,} MB, which is the limit."
        raise ViewerError("unreadable", f"{message} Raise VIEWER_TEXT_MB to open it.")
    return decode_text(file.read(0, file.size)).lstrip()


def parse_net(file: DataFile) -> Element:
    """Return the root element, which is `net`."""
    name, text = file.path.name, read_text(file)
    try:
        # Entities are declared only before the root. The much faster parser in C can then read the file.
        with suppress(_RootReachedError):
            DefusedXMLParser(target=_StopAtRoot(), forbid_dtd=True).feed(text)
        root = ElementTree.fromstring(text)
    except (DefusedXmlException, ElementTree.ParseError, ValueError) as error:
        if "<net" not in text and "<html" in text.lower():
            raise ViewerError("unreadable", explain(name, "html")) from None
        if isinstance(error, DefusedXmlException):
            raise DamagedError("it has a DOCTYPE, and XML entities are never expanded") from None
        raise DamagedError(f"its XML is cut short or malformed ({error})") from None
    if root.tag.lower().endswith("html"):
        raise ViewerError("unreadable", explain(name, "html"))
    if root.tag != "net":
        raise DamagedError("its root element is not <net>")
    return root


def own_sizes(text: str, root: Element) -> Iterator[tuple[Element, int]]:
    """Yield the size in UTF-8 of each element without its children. `text` must have passed `parse_net`."""
    parser = expat.ParserCreate()
    elements, sizes = root.iter(), {root: 0}
    stack, owner, position = [root], root, 0

    def advance(next_owner: Element) -> None:
        nonlocal owner, position
        sizes[owner] = sizes.get(owner, 0) + parser.CurrentByteIndex - position
        owner, position = next_owner, parser.CurrentByteIndex

    def start(tag: str, attributes: object) -> None:
        stack.append(next(elements))
        advance(stack[-1])

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: advance(stack.pop())
    parser.Parse(text, True)
    yield from sizes.items()
