from dataclasses import replace

import pytest

from emad.core.visit import Visit


@pytest.mark.parametrize(("has_lobes", "age", "warns"), [(False, 70, True), (False, None, False), (True, 70, False)])
def test_a_report_says_when_its_norms_leave_the_lobes_unrated(reporter, measured, tmp_path, has_lobes, age, warns):
    norms = reporter.norms if has_lobes else reporter.norms.without_lobes()
    (tmp_path / "norms.json").write_text(norms.model_dump_json())
    report = replace(reporter, own_norms=tmp_path / "norms.json").report(Visit(age=age), measured, None, ())
    assert any("The lobes are not rated" in finding.message for finding in report.findings) == warns
