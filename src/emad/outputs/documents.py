"""A report to its page and the files beside it."""

from emad.core.report import Report
from emad.core.volume import Volume
from emad.outputs.brain import Brain
from emad.outputs.folder import LABELS, PDF, THUMBNAIL
from emad.outputs.nifti import label_file
from emad.outputs.page import page
from emad.outputs.slices import thumbnail


def documents(report: Report, imaging: tuple[Volume, Volume] | None, with_pdf: bool) -> tuple[str, dict[str, bytes]]:
    """`imaging` is the scan and its labels."""
    brain, files = None, {}
    if imaging and report.scan:
        brain, sides_known = Brain.of(*imaging), report.scan.sides_known
        files = {LABELS: label_file(imaging[1], sides_known), THUMBNAIL: thumbnail(brain, sides_known)}
    if with_pdf:
        from emad.outputs.pdf import pdf  # here, so that only a PDF loads its library

        files[PDF] = pdf(report, brain)
    return page(report, brain, files.get(PDF)), files
