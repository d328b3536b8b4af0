"""`viewer check`."""

from argparse import ArgumentParser, Namespace
from typing import Literal

from viewer.cli.models import add_size_flags, model_path, one_model, sizes_of
from viewer.cli.output import print_json, print_text
from viewer.queries.findings import check, runtime_names
from viewer.queries.target_file import target_of
from viewer.settings import Settings
from viewer.workers.pool import Pool


def add_flags(command: ArgumentParser) -> None:
    command.add_argument("model", type=model_path, metavar="MODEL")
    targets = ", ".join(runtime_names()).replace("onnxruntime", "onnxruntime, onnxruntime==1.16", 1)
    targets += ", qnn, nnapi, coreml, webgpu, tensorrt, an execution provider"
    command.add_argument("--target", metavar="T", help=f"will it run on {targets} or FILE.toml")
    command.add_argument("--json", action="store_true", help="as JSON")
    command.add_argument("--all", action="store_true", help="list every finding and node, not the first few")
    command.add_argument(
        "--weights", action="store_true", help="also look for NaN, infinity and float16 overflow"
    )
    add_size_flags(command)


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    form: Literal["json", "text", "all"] = "json" if arguments.json else "all" if arguments.all else "text"
    target, sizes = target_of(arguments.target), sizes_of(arguments)
    request = check(form=form, weights=arguments.weights, variant=sizes, target=target)
    output = pool.run_decoded(one_model(arguments.model), request)
    if arguments.json:
        print_json(output["report"].encode())
    else:
        print_text(output["report"])
    return int(output["has_errors"])
