"""Finds local file paths in text, and distinguishes them from node names such as /model.22/Conv."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property

from onnx import defs

PATH_LEFT_OUT = "(path left out)"

# A path separator: plain, escaped for JSON or Python, or percent-encoded.
_SLASH = r"(?:\\u00(?:2[Ff]|5[Cc])|[\\/]{1,4}+|%2[Ff]|%5[Cc])"
_FOLDER = r"(?:[\w.@$][\w.@$+~%=&'#-]{0,254}?)"
_HOMES = r"(?:home\d*|Users)"
_STARTS = (
    rf"(?i:file|smb|nfs|afp|ssh|sftp):{_SLASH}",
    r"[A-Za-z][\w+]{0,20}:///",
    rf"[A-Za-z](?::|%3[Aa]){_SLASH}(?![sdwSDWntr](?![\w ]|\\+\w\w))(?:[\w.$]|[(\[]\w)",
    r"\\{2,4}+(?:[?.]|[\w.$-]{2,255})\\{1,2}+(?![sdwSDWpP]\W)[\w$]{1,255}(?:[\w$]|:)",
    rf"(?:~[A-Za-z][\w.-]{{0,64}}|\$HOME|\$\{{HOME\}}|%[A-Z]{{4,20}}%){_SLASH}[\w.]",
    rf"~{_SLASH}[\w.]",
    rf"(?:\.{{0,2}}{_SLASH}){{1,32}}(?i:{_HOMES}){_SLASH}\w",
    # An absolute path with any root folder and at least two parts.
    r"(?://?|\\/|\\u002[Ff]|%2[Ff])(?=[\d._@$-]{0,64}(?:(?:/[\d._-]{1,64}){0,4}/[^\W\d_])?[^\W\d_])"
    rf"{_FOLDER}(?: {_FOLDER}){{0,2}}"
    r"""(?:/{1,2}|\\/|\\u002[Ff]|%2[Ff]|\\(?=\w{2,255}\\))[^\s/\\"'`<>|,;:)\]}]""",
)
_AFTER_COLOUR = r"(?<=\[m)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)"  # A terminal's escape sequence, as in a pasted log.
_BOUNDARY = rf"(?:(?<![A-Za-z0-9_/\\.)\]}}+…])|{_AFTER_COLOUR}|(?<=\\[nrt])|(?<=\s-[A-Za-z])|(?<=\.\.\.))"
_START = re.compile(
    r"(?P<url>\b(?!(?i:file|smb|nfs|afp|ssh|sftp):)[A-Za-z][A-Za-z0-9+]{1,20}:(?:\\?/){2}\w[^\s\"'<>,;|]*)"
    rf"|{_BOUNDARY}(?P<path>{'|'.join(_STARTS)})|(?P<inner>[\\/]{_HOMES}[\\/]+\w)",
)
_WORD = re.compile(
    r"""(?:[^\s\x1b"'`<>|,;()\[\]{}\\]|\\(?!")|(?<=\w)'(?=\w)|[,;](?=[\w.-]{1,255}(?:[\\/]\w|\.[a-z]))"""
    r"""|\([^()\n"]{0,255}\)|\[[^\[\]\n"]{0,255}\]|\{[^{}\n"]{0,255}\})+"""
)
_GAP = re.compile(r",?[ \u00a0\u3000]+")
_EXTENSION = re.compile(
    r"\w\.(?:onnx|ort|pt|pth|ckpt|safetensors|bin|pb|h5|keras|tflite|engine|pkl|np[yz]|py|ipynb|cc|cpp|so|dll"
    r"|sh|json|jsonl|ya?ml|toml|cfg|xml|txt|[ct]sv|parquet|zip|tar|gz|jpe?g|png|wav)(?::\d+)*[.:!?]?$",
    re.IGNORECASE,
)
_NEXT_ITEM = re.compile(r"--?[A-Za-z]|[\w.-]+(?:=|:$)")
_CONNECTIVES = frozenset(
    """after and as at because before but by for from in into is on or then to today using via was
    were when which with""".split()  # noqa: SIM905
)
_OPERATOR = re.compile(r"/([A-Z][A-Za-z0-9]*)(?:_\w*|:\d+)?$")
_MODULE = re.compile(r"/[A-Za-z_]\w*\.\d+/")
_PERSONAL = re.compile(rf"/{_HOMES}/|\w/users/")
_FILE_SYSTEM = re.compile(r"/(?:nfs|gpfs|lustre|beegfs|cephfs|mnt|Volumes)\d*/[^/]+/")
"""Root folders that are never module names. `/scratch` is omitted: depth estimators have such a module."""
_NAME_END = re.compile(r"/?(?![\w/\\]|[.-]\w)")
_LONGEST_NAME = 400
_MOST_WORDS = 16


class LocalPaths:
    """Removes paths from text, but keeps the given node and value `names` and their scopes."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = names

    @cached_property
    def _scopes(self) -> set[str]:
        found: set[str] = set()
        for name in self._names:
            scope = name[name.find("/") :][:_LONGEST_NAME] if "/" in name else ""
            while scope and scope not in found:
                found.add(scope)
                scope = scope.rpartition("/")[0]
        return found

    def remove(self, text: str) -> str:
        if "/" not in text and "\\" not in text and "%" not in text:
            return text
        kept, done, at = [], 0, 0
        while found := _START.search(text, at):
            start = found.start()
            if found["url"]:
                at = found.end()
            elif end := self._name_end(text, start):
                at = end
            else:
                kept += [text[done:start], PATH_LEFT_OUT]
                done = at = _path_end(text, start)
        return "".join([*kept, text[done:]])

    def _name_end(self, text: str, start: int) -> int:
        """Return the end of the node or module name that begins at `start`, or 0 if there is none."""
        if text[start] != "/" or _FILE_SYSTEM.match(text, start):
            return 0
        part = text[start : start + _LONGEST_NAME]
        for end in reversed(list(_NAME_END.finditer(part))):
            name = part[: end.start()]
            if name in self._scopes and name.count("/") > 1:
                return start + len(name)
        # The node may be one that an optimiser has since removed.
        word = re.split(r"[^\w./-]", part, maxsplit=1)[0].rstrip(".")
        is_module = _MODULE.match(word) or word.rpartition("/")[0] in self._scopes
        is_node = _ends_in_operator(word) and (is_module or word.count("/") == 2)
        return start + len(word) if is_node and not _PERSONAL.search(word) else 0


def is_path(name: str) -> bool:
    """Tell whether a node or value name holds a path. Slashes are not proof, since exporters use them."""
    if "/" not in name and "\\" not in name:
        return False
    if _FILE_SYSTEM.match(name):
        return True
    if name[0] == "/" and "." not in name[-12:] and _ends_in_operator(name):
        return False
    for found in _START.finditer(name):
        if found["path"]:
            path = name[found.start() : _path_end(name, found.start())]
            is_personal = _PERSONAL.search(path) and not _ends_in_operator(path)
            if path[0] != "/" or is_personal or any(map(_EXTENSION.search, path.split("/"))):
                return True
    return False


def _ends_in_operator(name: str) -> bool:
    found = _OPERATOR.search(name)
    return found is not None and defs.has(found[1])


def _path_end(text: str, start: int) -> int:
    """Find the end of a path. Paths may hold spaces, so doubtful words after the path count as part of it."""
    if start and (quote := text[start - 1]) in "\"'`":
        closing = re.compile(rf"[^\n]{{1,4096}}?(?=\\?{quote}(?!\w))").match(text, start)
        if closing:
            return closing.end()
    word = _WORD.match(text, start)
    assert word is not None
    end, last, is_open = word.end(), word[0], True
    stops = _CONNECTIVES if start else ()  # A text that starts with a path is seldom a sentence.
    for _ in range(_MOST_WORDS):
        gap = _GAP.match(text, word.end())
        following = gap and _WORD.match(text, gap.end())
        if not gap or not following or _START.match(text, gap.end()):
            break
        word, has_folder = following, re.search(r"[^\\/][\\/]", following[0])
        is_break = gap[0][0] == "," or last.endswith((".", ":")) or _EXTENSION.search(last)
        if (is_break or _NEXT_ITEM.match(word[0])) and not has_folder:
            break
        is_open = bool(has_folder or _EXTENSION.search(word[0])) or (is_open and word[0] not in stops)
        end, last = word.end() if is_open else end, word[0]
    return start + max(len(text[start:end].rstrip(".:!?")), 1)
