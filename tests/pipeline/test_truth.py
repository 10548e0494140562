"""The shipped model against an oracle that shares no code with the checker."""

import json

import numpy as np
import oracle
import pytest

from emad.cohorts.cases import case_of
from emad.cohorts.simulate import every_combination
from emad.evaluation.reports import evaluate_reports


def share_by_the_model(reports):
    return np.mean([sentence["author"] == "model" for report in reports for sentence in report["sentences"]])


@pytest.fixture(scope="module")
def unseen(real_data, tmp_path_factory):
    saved = tmp_path_factory.mktemp("unseen") / "reports.jsonl"
    evaluate_reports(real_data, None, 1000, saved)
    return [json.loads(line) for line in saved.read_text(encoding="utf-8").splitlines()]


def test_simulated_cases(reporter):
    cases = [case_of(record, reporter.norms) for record in every_combination(20, reporter.norms, 4242)]
    reports = map(reporter.assembled, [case.visit for case in cases], reporter.writer.write(cases), [()] * len(cases))
    assert [fault for report in reports for fault in oracle.faults(report.model_dump(mode="json"))] == []


def test_1000_unseen_cases_with_the_real_rows(unseen):
    assert len(unseen) == 1000
    assert [fault for report in unseen for fault in oracle.faults(report)] == []


def test_the_model_writes_nearly_every_sentence(unseen):
    """Rules write all sentences on earlier visits."""
    assert share_by_the_model([report for report in unseen if not report["history"]]) >= 0.97
    assert share_by_the_model(unseen) >= 0.95
