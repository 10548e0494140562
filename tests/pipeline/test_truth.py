"""The shipped model on unseen cases: an oracle finds no fault, and the decoder mostly reaches the stage itself.

The oracle shares no code with the checker.
"""

import json

import numpy as np
import oracle
import pytest

from emad.cohorts.cases import case_of
from emad.cohorts.simulate import every_combination
from emad.evaluation.clinical.released_reports import evaluate_reports
from emad.pipeline.report import assembled


@pytest.fixture(scope="module")
def unseen(real_data, tmp_path_factory):
    saved = tmp_path_factory.mktemp("unseen") / "reports.jsonl"
    evaluate_reports(real_data, None, 1000, saved)
    return [json.loads(line) for line in saved.read_text(encoding="utf-8").splitlines()]


def test_simulated_cases(reporter):
    cases = [case_of(record, reporter.norms) for record in every_combination(20, reporter.norms, 4242)]
    model = (reporter.measured_by, reporter.norms, reporter.generator)
    written = zip(cases, reporter.generator.write(cases), strict=True)
    reports = [assembled(case.visit, each, (), *model) for case, each in written]
    assert [fault for report in reports for fault in oracle.faults(report.model_dump(mode="json"))] == []


def test_1000_unseen_cases_with_the_real_rows(unseen):
    assert len(unseen) == 1000
    assert [fault for report in unseen for fault in oracle.faults(report)] == []


def test_the_decoder_reaches_the_stage_and_the_markers_itself(unseen):
    """It is not shown earlier visits, nor the clinician's stage."""
    single = [
        each for each in unseen if not each["history"] and "clinical_stage" not in [i["id"] for i in each["evidence"]]
    ]
    own = [(each["diagnosis"]["decoder"], each) for each in single]
    right = [
        (said["allowed"], said["biomarkers"]) == (each["diagnosis"]["allowed"], each["biomarkers"])
        for said, each in own
    ]
    assert 0.9 <= np.mean(right) < 1  # it is sometimes wrong, and the oracle found none of that released
    on_stage = [each for report in single for each in report["sentences"] if each["topic"] == "stage"]
    assert np.mean([each["author"] == "model" for each in on_stage]) >= 0.85
