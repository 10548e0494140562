"""The shipped model against an oracle that shares no code with the checker."""

import json

import numpy as np
import oracle

from emad.cohorts.cases import case_of
from emad.cohorts.simulate import every_combination
from emad.evaluation.reports import evaluate_reports


def assert_true_and_by_the_model(reports):
    assert [fault for report in reports for fault in oracle.faults(report)] == []
    assert np.mean([sentence["author"] == "model" for report in reports for sentence in report["sentences"]]) >= 0.95


def test_simulated_cases(reporter):
    cases = [case_of(record, reporter.norms) for record in every_combination(20, reporter.norms, 4242)]
    reports = map(reporter.assembled, [case.visit for case in cases], reporter.writer.write(cases), [()] * len(cases))
    assert_true_and_by_the_model([report.model_dump(mode="json") for report in reports])


def test_1000_unseen_cases_with_the_real_rows(real_data, tmp_path):
    evaluate_reports(real_data, None, 1000, tmp_path / "reports.jsonl")
    reports = [json.loads(line) for line in (tmp_path / "reports.jsonl").read_text(encoding="utf-8").splitlines()]
    assert len(reports) == 1000
    assert_true_and_by_the_model(reports)
