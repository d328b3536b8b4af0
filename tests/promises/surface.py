"""All that a program can rely on, one fact a line."""

import inspect
import json
import re
from ast import literal_eval
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import viewer
from tests.serving import ROOT, run_viewer
from viewer.cli.arguments import build_parser
from viewer.settings import Settings
from viewer.store import Store
from viewer.web.app import create_app
from viewer.workers.pool import Pool

JSON_COMMANDS = (
    "info NEW --dim batch=1",
    "check NEW --target onnxruntime",
    "diff OLD NEW",
    "run NEW --against OLD",
    "profile NEW --runs 1",
    "info BOTH",
    "run NEW --against-runtime onnxruntime:optimized",
    "gate NEW --baseline OLD",
    "precision NEW --to float16",
    "reduce NEW -o OUT",
)
_PAGE_ROUTES = re.compile(r"route \w+ (/static/.*|.*/(scene|details|index))")


def documented(facts):
    """Leaves out the routes that only serve the page, and JSON keys that no row of the manual names."""
    parts = (ROOT / "docs/commands.md").read_text("utf-8").split("\n## ")[1:]
    rows = {part.split()[0]: re.findall(r"^\|.*", part[part.find("| `--json`") :], re.M) for part in parts}
    rows["info"] += _passages("commands", "For a folder of several")
    rows["run"] += _passages("commands", "| `--against-runtime R`", end="\n")
    rows["gate"] += _passages("gate", "| `--json` key")[0].splitlines()
    rows["reduce"] += _passages("reduce", "`--json` gives")

    def is_named(fact):
        kind, command, *rest = fact.split()
        if kind == "json":
            path = set(re.findall(r"[^.\[\]]+", rest[0]))
            quoted = (" ".join(re.findall("`(.*?)`", row)) for row in rows[command])
            return any(path <= set(re.findall(r"\w+", words)) for words in quoted)
        return not _PAGE_ROUTES.fullmatch(fact)

    return list(filter(is_named, facts))


def _passages(page, start, end="\n\n"):
    """The text from `start` to `end`, for JSON keys that are named outside a command's `--json` rows."""
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    return [text[text.index(start) :].partition(end)[0]]


def lost(then, now):
    """The facts that no longer hold. A command or a function may need fewer arguments than it did."""
    needs = dict(fact.split(" needs ") for fact in now if " needs " in fact)

    def holds(fact):
        name, _, needed = fact.partition(" needs ")
        return fact in now or (
            needed and name in needs and set(literal_eval(needs[name])) <= set(literal_eval(needed))
        )

    return [fact for fact in then if not holds(fact)]


def surface(old, new):
    settings = (f"setting VIEWER_{name.upper()}" for name in Settings._fields)
    return sorted({*_commands(), *settings, *routes(), *_python(viewer, "viewer"), *_json_keys(old, new)})


def _commands():
    whole, commands = build_parser()
    for name, parser in {"viewer": whole, **commands}.items():
        needed = [each for each in parser._actions if each.required]
        yield f"command {name} needs {[(each.option_strings or ['a word'])[0] for each in needed]}"
        for place, action in enumerate(each for each in parser._actions if not each.option_strings):
            yield f"command {name} word {place} takes {action.nargs or 1}"
        for action in parser._actions:
            for flag in action.option_strings:
                yield f"command {name} {flag} takes {1 if action.nargs is None else action.nargs}"
                yield from (f"command {name} {flag} {choice}" for choice in action.choices or ())


def routes():
    with TemporaryDirectory() as folder:
        app = create_app(Settings(), Store(folder), Pool(Settings()))
    for rule in app.url_map.iter_rules():
        for path in _spelled_out(rule.rule):
            yield from (f"route {method} {path}" for method in rule.methods - {"HEAD", "OPTIONS"})


def _spelled_out(rule):
    """A path for each choice of `<any(a, b):name>`. What the variables are called is our own affair."""
    if choice := re.search(r"<any\((.*?)\):\w+>", rule):
        return [
            path
            for word in re.findall(r"[\w.-]+", choice[1])
            for path in _spelled_out(rule.replace(choice[0], word))
        ]
    return [re.sub("<.*?>", "<>", rule)]


def _python(thing, name):
    yield f"python {name}"
    if inspect.isfunction(thing):
        yield from _arguments(thing, name)
    elif inspect.ismodule(thing) or inspect.isclass(thing):
        for member in _members(thing):
            yield from _python(getattr(thing, member, None), f"{name}.{member}")


def _members(thing):
    if inspect.isclass(thing):
        names = [*vars(thing), *inspect.get_annotations(thing)]
    else:
        own = (name for name, each in vars(thing).items() if inspect.getmodule(each) is thing)
        names = getattr(thing, "__all__", own)
    return [name for name in names if not name.startswith("_")]


def _arguments(function, name):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    needed = [each for each in parameters if each.default is each.empty and not str(each).startswith("*")]
    yield f"python {name} needs {[each.name for each in needed]}"
    for place, each in enumerate(parameters):
        if each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD):
            yield f"python {name} argument {place} is {each.name}"
        if each.kind not in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL):
            yield f"python {name} takes {each.name}="


def _json_keys(old, new):
    def keys(command):
        words = [paths.get(word, word) for word in command.split()]
        result = run_viewer(*words, "--json")
        assert result.returncode < 2, result.stderr
        return [f"json {words[0]} {path}" for path in _paths(json.loads(result.stdout))]

    with TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as threads:
        paths = {"OLD": old, "NEW": new, "BOTH": new.parents[1], "OUT": f"{scratch}/out.onnx"}
        return [line for lines in threads.map(keys, JSON_COMMANDS) for line in lines]


def _paths(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from _paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _paths(inner, f"{path}[]")
