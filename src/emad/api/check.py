"""The library's `check` and `check_letter`, for a letter that emad did not write."""

from pathlib import Path

from emad.clinical.assessment import Assessment
from emad.core.errors import EmadError
from emad.core.files import StrPath
from emad.core.report import Report
from emad.language.judge.ruling import Checked
from emad.letters.checking import CheckedLetter, check_text
from emad.letters.files import read_text
from emad.store.report_folder import read_report


def check(text_file: StrPath, report: Report | StrPath, *, html: StrPath | None = None) -> list[Checked]:
    """Check each sentence of a letter against a report's evidence.

    Args:
        text_file: A letter or report that a person or another model wrote, as plain text, .docx or .pdf.
        report: The same visit's report, or the folder that holds it.
        html: A file to write the marked letter to, as one offline page. It has slices only if `report` is a folder.

    Returns:
        For each sentence, its verdict, the reason, and the evidence that it was tested against.
    """
    return list(check_letter(text_file, report, html=html).sentences)


def check_letter(text_file: StrPath, report: Report | StrPath, *, html: StrPath | None = None) -> CheckedLetter:
    """As `check`, with the letter's text and the abnormal findings that it leaves out."""
    path = Path(text_file)
    text = read_text(path)
    folder = None
    if not isinstance(report, Report):
        folder = Path(report)
        report = read_report(folder)
    letter = check_text(text, Assessment.of_report(report))
    if not letter.sentences:
        raise EmadError(f"{path.name} holds no sentence to check.")
    if html is not None:
        from emad.outputs.page import letter_page, write_letter_page  # here, since it is slow to import

        write_letter_page(Path(html), letter_page(letter, report, folder))
    return letter
