"""The findings of a small model, as the report gives them."""

from tests.build import opened
from viewer.analysis.findings.examine import examine
from viewer.analysis.findings.report import report
from viewer.analysis.shapes import refine_shapes
from viewer.model import Keys


def findings_in(source, weights=False):
    return report(examine(source, refine_shapes(source), weights=weights), Keys(source.model))["findings"]


def findings_of(proto, folder, weights=False):
    return findings_in(opened(proto, folder), weights)


def one(findings, rule):
    (found,) = (each for each in findings if each["rule"] == rule)
    return found


def problems(findings):
    return {(each["severity"], each["rule"]) for each in findings if each["severity"] != "note"}
