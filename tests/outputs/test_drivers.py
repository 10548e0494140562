"""What a report shows as having driven its estimate, where the scan is left out of that."""

from emad.core.visit import Visit
from emad.outputs.view_model import ReportView

VISIT = Visit(age=74, sex="female", mmse=22, cdr=0.5, faq=7)


def test_a_scan_that_is_left_out_of_the_shares_is_left_out_of_their_drivers(reporter, measured):
    scanned, unscanned = (reporter.report(VISIT, scan) for scan in (measured, None))
    assert scanned.diagnosis.shares_without_scan and scanned.diagnosis.shares == unscanned.diagnosis.shares
    assert list(ReportView(scanned).drivers.items()) == list(ReportView(unscanned).drivers.items()) != []


def test_a_stored_report_that_lacks_those_drivers_shows_no_others(reporter, measured):
    report = reporter.report(VISIT, measured)
    drivers = tuple(driver.model_copy(update={"without_scan": None}) for driver in report.diagnosis.drivers)
    diagnosis = report.diagnosis.model_copy(update={"drivers": drivers})
    assert ReportView(report.model_copy(update={"diagnosis": diagnosis})).drivers == {}
