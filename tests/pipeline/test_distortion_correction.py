"""Volumes are not compared between scans that differ in distortion correction."""

from dataclasses import replace

import pytest

from emad.core.visit import Visit
from emad.pipeline.history import history_through


@pytest.mark.parametrize(
    ("before", "after", "compared"), [("3d", "3d", True), ("none", "3d", False), (None, "2d", True)]
)
def test_volumes_are_not_compared_across_distortion_corrections(reporter, measured, before, after, compared):
    def report(correction, date, prior):
        scan = replace(measured.scan, distortion_correction=correction)
        return reporter.report(Visit(id="a", date=date), replace(measured, scan=scan), prior, [])

    prior = report(before, "2022-01-10", ())
    later = report(after, "2024-01-10", history_through(prior))
    assert (prior.scan.distortion_correction, later.scan.distortion_correction) == (before, after)
    assert (len(later.evidence) > len(prior.evidence)) == compared
    assert any("distortion correction" in finding.message for finding in later.findings) != compared
