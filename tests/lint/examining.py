"""The findings of a small model, as the report gives them."""

from tests.build import opened
from viewer.ir import Keys
from viewer.lint.examine import examine
from viewer.lint.report import report
from viewer.shapes import refine_shapes


def findings_in(source, weights=False):
    return report(examine(source, refine_shapes(source), weights=weights), Keys(source.model))["findings"]


def findings_of(proto, folder, weights=False):
    return findings_in(opened(proto, folder), weights)


def one(findings, rule):
    (found,) = (each for each in findings if each["rule"] == rule)
    return found


def problems(findings):
    return {(each["severity"], each["rule"]) for each in findings if each["severity"] != "note"}
