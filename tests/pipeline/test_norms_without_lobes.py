"""The warning that a report's norms do not cover the lobes."""

import pytest

from emad.core.visit import Visit
from emad.pipeline.choices import Choices


@pytest.mark.parametrize(("has_lobes", "age", "warns"), [(False, 70, True), (False, None, False), (True, 70, False)])
def test_a_report_says_when_its_norms_leave_the_lobes_unrated(reporter, measured, has_lobes, age, warns):
    norms = reporter.norms if has_lobes else reporter.norms.without_lobes()
    report = reporter.report(Visit(age=age), measured, choices=Choices(norms=norms))
    assert any("The lobes are not rated" in finding.message for finding in report.findings) == warns
