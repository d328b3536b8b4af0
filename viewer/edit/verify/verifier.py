"""Decides from the checks whether a copy is refused, written with a warning, or verified."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from viewer.edit.changes.change import EditReport
from viewer.edit.changes.extract import Extract
from viewer.edit.changes.interface import AddOutput
from viewer.edit.verify.batches import batch_axes, batch_fault, wrong_rank
from viewer.edit.verify.dynamic_axes import dynamic_axes, size_fault
from viewer.edit.verify.joins import InTurn
from viewer.edit.verify.process import CheckProcess
from viewer.edit.verify.results import NotComparable, OutputComparison, compare
from viewer.edit.verify.steps import EditStep
from viewer.edit.verify.trials import trials
from viewer.edit.verify.versions import Version
from viewer.errors import ViewerError, install_command
from viewer.ir.sizes import Sizes
from viewer.ir.text import counted
from viewer.runtimes.libraries import is_installed
from viewer.runtimes.process import CallResult
from viewer.terminal import terminal_text

_MOST_DOUBTS = 3


def verify(steps: list[EditStep], file: Path | None, process: CheckProcess, report: EditReport) -> None:
    """Fills in the report's verdict, or raises ViewerError if an edit has damaged the model.

    `file` is the copy as it was written, or None if that names data which cannot be read.
    """
    # The process ends first, since it may hold temporary files open.
    with ExitStack() as files, closing(process):
        original = steps[0].before
        first = Version(original, process, files, tries_own_file=True)
        between = [Version(step.after, process, files) for step in steps[:-1]]
        last = Version(steps[-1].after, process, files, file)
        _Verifier(steps, [first, *between, last], report).run()


class _Verifier:
    def __init__(self, steps: list[EditStep], versions: list[Version], report: EditReport) -> None:
        """Prepares the checks. `versions` has the model before each step, and after the last."""
        self._steps, self._versions, self._report = steps, versions, report
        self._copy = copy = versions[-1]
        self._joined = {
            step: Version(step.joined.source, copy.process, copy.stack, tries_own_file=True)
            for step in steps
            if step.joined
        }
        self._passed: list[str] = []
        self._open: list[str] = []
        self._has_fault = False
        self._dynamic = dynamic_axes(steps)

    def run(self) -> None:
        self._check()
        if not is_installed("onnxruntime"):
            command = install_command("onnxruntime")
            self._open.append(f"It was not loaded or run, which needs ONNX Runtime: {command}")
        else:
            self._load()
            if self._copy.loaded.is_fault or self._copy.loaded.is_ok:
                self._compare_and_run()
        report, passed = self._report, self._passed
        report.verdict = "faulty" if self._has_fault else "incomplete" if self._open else "verified"
        listed = " and ".join(filter(None, (", ".join(passed[:-1]), *passed[-1:])))
        subject = "It still" if self._has_fault else "The copy"
        report.verification = [f"{subject} {listed}."] * bool(passed) + list(dict.fromkeys(self._open))

    def _check(self) -> None:
        outcome = self._copy.checked
        if outcome.is_ok and outcome.value:
            zeros = " with zeros for its missing weights" * self._copy.lacks_weights
            self._passed.append(f"passes onnx's full check{zeros}")
        elif outcome.is_ok:
            words = "An input or output has no known rank, so the copy fails onnx's full check"
            step = self._cause(lambda version: version.checked.is_ok and version.checked.value)
            if step and not step.has(Extract, AddOutput) and not step.sets_types:
                raise _failure(f"{words}, which the original passes.")
            self._open.append(f"{words}. It passes the rest of that check.")
        elif outcome.is_fault:
            step = self._cause(lambda version: version.checked.is_ok)
            self._fault("The copy fails onnx's full check", outcome, step, bool(step and step.sets_types))
        else:
            self._open.append(f"onnx's full check could not be made. {outcome.message}")

    def _load(self) -> None:
        outcome = self._copy.loaded
        if outcome.is_ok:
            self._passed.append("loads in ONNX Runtime")
        elif outcome.is_fault:
            step = self._cause(lambda version: version.loaded.is_ok)
            if step is None and self._copy.runnable.is_fault:  # Some models load only with optimisation off.
                outcome, step = self._copy.runnable, self._cause(lambda version: version.runnable.is_ok)
            if step and step.lacks_plugin(outcome.message):
                self._open.append("It was not loaded or run, since ONNX Runtime lacks the custom operator.")
                return
            is_asked = bool(step and (step.sets_types or step.asked_beyond_runtime(outcome.message)))
            self._fault("The copy does not load in ONNX Runtime", outcome, step, is_asked)
        else:
            self._open.append(f"It was not loaded or run. {outcome.message}")

    def _cause(self, is_sound: Callable[[Version], bool]) -> EditStep | None:
        """Returns the step after the last version that passes a test, or None if no version passes."""
        pairs = zip(reversed(self._steps), reversed(self._versions[:-1]), strict=True)
        step = next((step for step, before in pairs if is_sound(before)), None)
        return None if step in self._joined and not is_sound(self._joined[step]) else step

    def _fault(self, words: str, outcome: CallResult, step: EditStep | None, is_asked: bool) -> None:
        if step and (not is_asked or (step.kind == "dims" and self._dynamic)):
            raise _failure(f"{words}: {outcome.message}")
        if step:
            self._warn(f"{words}: {outcome.message}")
        else:
            self._open.append(f"{words}, but the original is no better: {outcome.message}")

    def _warn(self, words: str) -> None:
        self._has_fault = True
        if words not in self._report.warnings:
            self._report.warnings.append(words)

    def _compare_and_run(self) -> None:
        found = list(map(self._compare, self._steps, self._versions, self._versions[1:]))
        kinds, last = {step.kind for step in self._steps}, found[-1]
        runs = last is not None and not last.warnings
        # A comparison runs only at the sizes that the original takes too.
        is_open = last is None or (runs and "dims" in kinds)
        if is_open and self._copy.loaded.is_ok and not any(each.has_hung for each in self._versions):
            runs = self._run_alone(is_cut="cut" in kinds, checks_ranks="dims" in kinds)
        equal = [each for each in found if each and not (each.doubts or each.warnings)]
        if len(equal) == len(found):
            error, outputs = max(each.error for each in equal), counted(len(equal[-1].agreeing), "output")
            within = f"within rounding (relative error {error:.1g})" if error else "exactly"
            if error and "float16" in kinds:
                within = f"with a relative error of {error:.2g}"
            reference = "the models run in turn" if self._joined else "the original"
            self._passed.append(f"matches {reference} {within} in {outputs} on generated inputs")
        elif runs:
            self._passed.append("runs on generated inputs")
        if self._copy.loaded.is_ok and not any(each.has_hung for each in self._versions):
            self._check_dynamic_axes()

    def _check_dynamic_axes(self) -> None:
        batch = batch_axes(self._steps)
        held = {(name, each.axis): each.size for name, each in batch.items()}
        others = {at: size for at, size in self._dynamic.items() if at not in held}
        if batch:
            self._require(
                lambda: batch_fault(self._copy, batch, others),
                "gives each sample the same result in a batch as alone",
                "whether samples in a batch affect each other",
            )
        if others:
            self._require(
                lambda: size_fault(self._copy, others, held),
                "runs at another size",
                "whether it runs at another size",
            )

    def _require(self, find_fault: Callable[[], str], passed: str, question: str) -> None:
        try:
            fault = find_fault()
        except (NotComparable, ViewerError) as reason:
            self._open.append(f"It is not known {question}. {reason}")
            return
        if fault:
            raise _failure(fault)
        self._passed.append(passed)

    def _compare(self, step: EditStep, old: Version, new: Version) -> OutputComparison | None:
        """Compares the outputs around a step.

        Returns None if the step is meant to change results, or if the models cannot be compared.
        """
        if step.kind == "changes_results":
            return None
        if step.joined:
            old = InTurn(old, self._joined[step], new, step.joined)
        try:
            found = compare(step, old, new)
        except (NotComparable, ViewerError) as reason:
            if self._copy.loaded.is_ok:
                self._open.append(f"Outputs were not compared. {reason}")
            return None
        if found.damage:
            raise _failure(found.damage)
        for warning in found.warnings:
            self._warn(warning)
        self._open += list(found.doubts.values())[:_MOST_DOUBTS]
        return found

    def _run_alone(self, *, is_cut: bool, checks_ranks: bool) -> bool:
        """Tells whether the copy runs.

        Generated inputs may not suit a model, so a failure never stops the edit.
        """
        ranks: list[str] = []
        try:
            failure, original = _first_failure(self._copy, ranks), self._versions[0]
            if failure and not is_cut and not (original.runnable.is_ok and _first_failure(original, [])):
                self._warn(f"The copy fails {failure}")
            elif failure:
                self._open.append(f"It fails {failure}")
        except ViewerError as error:
            self._open.append(f"It was not run. {error.message}")
            return False
        if checks_ranks and ranks:
            if self._dynamic:
                raise _failure(ranks[0])
            self._warn(ranks[0])
        return not failure


def _first_failure(version: Version, ranks: list[str]) -> str:
    """Describes the first failed run at the usual or larger sizes, or returns "".

    Outputs with a wrong rank are added to `ranks`.
    """
    # A search for sizes that fit would hide a dynamic dim that works only at its old size.
    for trial in trials(version.source, Sizes(), {}, search=False):
        if trial.kind not in ("usual", "larger"):
            break
        if (outcome := version.run(trial.values)).result in ("out_of_memory", "unavailable"):
            raise ViewerError(outcome.result, outcome.message)
        if not outcome.is_ok:
            return f"{trial.words}: {outcome.message}"
        if words := wrong_rank(version.source, outcome.value):
            ranks.append(f"{words} {trial.words}.")
    return ""


def _failure(cause: str) -> ViewerError:
    message = (
        f"Verification failed, so nothing was written. {cause} "
        "To write the copy all the same, give the command --no-verify, or the API verify=False."
    )
    return ViewerError("not_verified", terminal_text(message))
