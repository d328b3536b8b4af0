"""The manual names all that the product offers, its links lead somewhere, and the README's commands work."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from tests.build import model, node, port, save, tensor
from tests.promises.surface import routes
from tests.serving import ROOT
from viewer.cli.arguments import build_parser
from viewer.lint.rules import RULES
from viewer.settings import Settings, variable_of

README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def page(name):
    return (ROOT / f"docs/{name}.md").read_text("utf-8")


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z0-9-]*", text))


def test_every_command_has_a_section_with_its_flags():
    whole, commands = build_parser()
    common, *parts = page("commands").split("\n## ")
    sections = dict(part.split("\n", 1) for part in parts)
    assert sections.keys() == commands.keys()
    real = {name: set(parser._option_string_actions) for name, parser in {"": whole, **commands}.items()}
    for name, flags in real.items():
        assert flags - flags_in(common + sections.get(name, "")) == set(), name
    assert flags_in(page("commands")) - set().union(*real.values()) == set()


def test_every_setting_is_listed_with_its_default():
    defaults = {variable_of(name): default for name, default in Settings._field_defaults.items()}
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("viewer/**/*.py"))
    variable = re.compile(r"\bVIEWER_[A-Z_]+")
    assert set(variable.findall(page("limits"))) == {*defaults, *variable.findall(code)}
    listed = dict(re.findall(r"^\| `(VIEWER_\w+)` \| ([\d,]+) \|", page("limits"), re.M))
    assert listed == {name: f"{default:,}" for name, default in defaults.items() if default}


def test_every_finding_is_listed_with_its_severity():
    listed = dict(re.findall(r"^\| `([a-z0-9-]+)` \| (\w+) \|", page("findings"), re.M))
    assert listed == {name: rule.severity for name, rule in RULES.items()}


def test_every_route_is_listed():
    text = re.sub("<.*?>", "<>", page("http-api").replace("MODEL", "/api/models/<id>"))
    assert {f"route {each}" for each in re.findall(r"`([A-Z]+ /\S*)`", text)} == set(routes())


def test_every_bench_script_is_listed():
    scripts = [*ROOT.glob("bench/*.py"), *ROOT.glob("bench/**/__main__.py")]
    runnable = (path for path in scripts if '__name__ == "__main__"' in path.read_text("utf-8"))
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts) for path in runnable}
    listed = set(re.findall(r"python -m (bench[\w.]*)", page("development")))
    assert listed == {module.removesuffix(".__main__") for module in modules}


def prose(path):
    return FENCED.sub("", path.read_text("utf-8"))


def links(path):
    """The file and the anchor of each link within the project."""
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose(path)):
        file, _, anchor = link.partition("#")
        yield (path.parent / file).resolve() if file else path, anchor


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_no_link_is_dead():
    dead = [
        f"{path.name} -> {file.name}#{anchor}"
        for path in PAGES
        for file, anchor in links(path)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    sources = (path for top in ("viewer", "static", "bench", "scripts") for path in (ROOT / top).rglob("*"))
    for path in sources:
        if path.is_file() and path.suffix in ("", ".py", ".js"):
            named = re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8", errors="replace"))
            dead += [f"{path.name} -> {name}" for name in named if not (ROOT / name).exists()]
    assert dead == []


def test_the_readme_leads_to_every_page_and_every_picture_is_shown():
    assert set(PAGES[1:]) - {file for file, _ in links(README)} == set()
    assert set(ROOT.glob("docs/images/*")) - {file for path in PAGES for file, _ in links(path)} == set()


def readme_commands():
    blocks = (body for kind, body in FENCED.findall(README.read_text("utf-8")) if kind == "sh")
    return [shlex.join(shlex.split(line, comments=True)) for body in blocks for line in body.splitlines()]


@pytest.fixture
def clone(tmp_path):
    """The README's models and scripts, with this environment in place of the one that would be installed."""
    for name, activation in [("model.onnx", "Relu"), ("new.onnx", "Tanh")]:
        nodes = [node(activation, "x", "hidden"), node("MatMul", "hidden w", "logits")]
        ports = [port("x", ("batch", 3))], [port("logits", ("batch", 2))]
        save(model(nodes, *ports, [tensor("w", np.ones((3, 2)))]), tmp_path, name)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in ("pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, tmp_path)
    (python := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\ncase "$2" in pip|compileall) exit;; esac\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    return tmp_path


@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
@pytest.mark.parametrize("command", readme_commands())
def test_a_command_of_the_readme(command, clone):
    words = shlex.split(command)
    if command == "scripts/test":  # It is what runs this test.
        assert re.search(r"^scripts/test\b", (ROOT / ".ci/run").read_text(), re.M)
        return
    if words[:2] == ["pip", "install"]:  # test_wheel.py covers the install itself.
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        name, extras = re.fullmatch(r"([\w.]+)(?:\[(.*)\])?(?: @ git\+\S+)?", words[2]).groups("")
        assert name in (".", project["name"])
        assert set(re.findall(r"\w+", extras)) <= project["optional-dependencies"].keys()
        return

    path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "BROWSER": "true", "VIEWER_DATA_DIR": str(clone / "data")}
    with subprocess.Popen(words, cwd=clone, env=env, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            if words[0] == "scripts/serve" or words[1] == "model.onnx":
                address = re.search(r"http://\S+", process.stdout.readline())[0]
                with build_opener(ProxyHandler({})).open(address, timeout=60) as answer:
                    assert b"data-state" in answer.read()
                    assert ("/m/" in answer.url) == ("model.onnx" in words)
            else:
                printed, _ = process.communicate(timeout=120)
                assert process.returncode == (1 if words[1] == "diff" else 0)
                assert (clone / words[words.index("-o") + 1]).stat().st_size if "-o" in words else printed
        finally:
            process.terminate()
