"""The benchmark's command: chooses the runs, interleaves them and prints the tables."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import platformdirs
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import Playwright, sync_playwright

from bench import answers, editing, formats, growth, later, layers, measure, models, remote, report
from bench.results import Results, Run, load
from bench.tools import EXPLORER, FLAT, FLOORS, NETRON, OURS, PANEL, ROOT, TOOLS, prepare
from bench.visit import Stopped, visiting

_WEIGHTS = ("inside_tiny", "inside_2GB", "external_tiny", "external_20GB")
_SHAPES = ("wide", "hub", "tangle", "training", "experts", "inputs")
PARTS = {
    "race": [(report.FLOOR_MODEL, floor) for floor in FLOORS]
    + [(model, tool) for model in (*models.REAL, "smollm") for tool in (OURS, FLAT, NETRON, EXPLORER)],
    "formats": [(model, tool) for model in formats.MODELS for tool in (OURS, NETRON)],
    "remote": [(model, OURS) for model in remote.MODELS],
    "response": [(model, OURS) for model in ("resnet50", "minilm", "llama80_script")],
    "scale": [(model, OURS) for model in _WEIGHTS]
    + [(model, tool) for tool in (OURS, FLAT) for model in ("nodes_18k", "nodes_180k")]
    + [(model, OURS) for model in ("resnet50", "nodes_100k", "nodes_1m")],
    "shapes": [(model, tool) for model in _SHAPES for tool in (OURS, FLAT)],
    "answers": [(model, tool) for model in answers.MODELS for tool in (OURS, PANEL)],
    "editing": [(model, OURS) for model in editing.MODELS],
    "later": later.ENTRIES,
    "layers": layers.ENTRIES,
    "growth": growth.ENTRIES,
}
_SETTLING_MS = 400


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Time viewer and its peers.")
    add = parser.add_argument
    names = list(dict.fromkeys(model for entries in PARTS.values() for model, _ in entries))
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    add("--models", nargs="+", choices=names, default=names, metavar="MODEL", help=", ".join(names))
    add("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    add("--repeats", type=int, default=3, help="default: 3; 0 only prints what --keep keeps")
    add("--cap", type=float, default=120, help="seconds after which a run is stopped (default: 120)")
    add("--peer-cap", type=float, help="another cap for the peers")
    cache = os.environ.get("VIEWER_BENCH_CACHE") or platformdirs.user_cache_path("viewer-bench")
    add("--cache", type=Path, default=cache, help="for peers, models and results (or VIEWER_BENCH_CACHE)")
    add("--llamas", type=Path, default=ROOT.parent / "shared/models", help="the folder of the Llama models")
    add("--converted", type=Path, help="a folder with your own files for the models of the formats part")
    add("--smollm", type=Path, help="an export of SmolLM2-135M with inline weights, for race, remote, layers")
    add("--json", type=Path, help="where the raw figures go (default: results.json in the cache)")
    add("--keep", action="store_true", help="keep that file's figures for whatever is not run again")
    add("--write-docs", action="store_true", help="put the tables into docs/performance.md")
    return parser.parse_args()


def run_once(playwright: Playwright, run: Run, model: Path, options: argparse.Namespace) -> None:
    tool = TOOLS[run.tool]
    cap = (tool.packages and options.peer_cap) or options.cap
    if run.part == "layers":
        layers.run_once(run, model, options.cache.resolve(), cap)
        return
    if run.part == "growth":
        growth.run_once(run, model, options.cache.resolve(), cap)
        return
    if run.part == "later":
        later.run_once(playwright, run, model, options.cache.resolve(), cap)
        return
    if run.part == "remote":
        remote.run_once(playwright, run, model, options.cache.resolve(), cap)
        return
    with visiting(playwright, tool, cap) as (visit, scratch):
        try:
            run.figures["seconds"] = visit.open(model, options.cache.resolve(), scratch)
        except Stopped as stop:
            run.outcome = str(stop)
            run.figures = {"seconds": cap} if run.outcome == "capped" else {}
            return
        try:
            if run.part == "formats" or run.tool in FLOORS:
                return
            if run.part == "answers":
                if run.tool == PANEL:
                    run.figures["answer ready"] = measure.await_answer(visit)
                else:
                    visit.stop_server()
                    visit.page.close()
                    run.figures.update(answers.answer_times(model, Path(scratch), cap))
                return
            if not tool.packages:
                visit.watch_peaks = True
                run.figures["search ready"] = measure.await_search(visit)
                run.figures["shapes ready"] = measure.await_shapes(visit)
                run.figures["findings ready"] = measure.await_findings(visit)
                visit.watch_peaks = False
            visit.page.wait_for_timeout(_SETTLING_MS)
            run.figures |= visit.memory() | {"sent": visit.kilobytes_sent()}
            if run.part == "response":
                run.figures.update(measure.response_times(visit))
            elif run.part == "editing":
                run.figures.update(editing.edit_times(visit, model))
            elif run.model not in _WEIGHTS:
                run.figures |= measure.frame_times(visit)
        except (Stopped, BrowserError) as stop:
            run.note = f"stopped after the first picture ({str(stop).splitlines()[0]})"


def find_models(names: list[str], options: argparse.Namespace, scratch: Path) -> dict[str, Path]:
    paths = {}
    for name in dict.fromkeys(names):
        try:
            if name in models.REAL:
                paths[name] = models.real_model(name, options.cache.resolve(), options.llamas)
            elif (name, OURS) in growth.ENTRIES:
                paths[name] = scratch  # That part makes its own models.
            elif name == "smollm":
                if not options.smollm:
                    raise OSError("name its file with --smollm")
                paths[name] = options.smollm.resolve(strict=True)
            elif name in formats.MODELS:
                paths[name] = formats.converted_model(
                    name, options.cache.resolve(), options.llamas, options.converted
                )
            else:
                paths[name] = models.generated_model(name, scratch)
        except OSError as error:
            print(f"Leaving out {name}: {error}", file=sys.stderr)
    return paths


def main() -> None:
    options = parse()
    saved = options.json or options.cache / "results.json"
    plan = [
        (part, model, tool)
        for part in options.parts
        for model, tool in PARTS[part]
        if model in options.models and tool in options.tools and options.repeats
    ]
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    results = load(saved) if options.keep and saved.exists() else Results(machine)
    results.runs = [run for run in results.runs if (run.part, run.model, run.tool) not in plan]
    for tool in dict.fromkeys(tool for _, _, tool in plan):
        results.versions[tool] = prepare(TOOLS[tool], options.cache)

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        paths = find_models([model for _, model, _ in plan], options, Path(scratch))
        for round_number in range(1, options.repeats + 1):
            for part, model, tool in plan:
                if model not in paths or any(run.outcome != "drawn" for run in results.of(part, model, tool)):
                    continue
                if part == "growth" and round_number > 1:  # CPU time varies little.
                    continue
                run = Run(part, model, tool)
                run_once(playwright, run, paths[model], options)
                results.runs.append(run)
                results.save(saved)
                figures = ", ".join(f"{name} {value:.4g}" for name, value in run.figures.items())
                progress = f"{round_number}/{options.repeats} {part} {model} {tool}"
                print(f"{progress}: {run.outcome}, {figures} {run.note}", file=sys.stderr, flush=True)

    tables = report.markdown(results)
    print(tables)
    if options.write_docs:
        report.write_into(ROOT / "docs/performance.md", tables)


if __name__ == "__main__":
    main()
