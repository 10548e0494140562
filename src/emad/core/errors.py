"""emad's exceptions, the codes that tell messages apart, and the wording of other exceptions for a message.

Every refusal derives from one root. Code that must tell one message from another reads its code, never its words.
"""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pydantic import ValidationError

Code = Literal[
    # What the message advises. The command adds the option that does it.
    "choose_series",
    "give_cutoffs",
    "give_labels",
    "give_norms",
    "give_scan",
    "no_dicom_output",
    # How the input was read.
    "cell",  # one that was not used, or was used in spite of a doubt
    "column",  # the same for every row of its table
    "clash",  # a table has replaced a value that came from elsewhere
    "shared_scan",
    "visit_left_out",
    # Why a record was not changed.
    "other_person",
    "stale",
]


class EmadError(Exception):
    """Input that emad refuses. The message says what was found and what to do."""

    def __init__(self, message: str, code: Code | None = None, variable: str | None = None) -> None:
        """`variable` is the one whose value is at fault."""
        super().__init__(message)
        self.code, self.variable = code, variable


class ScanError(EmadError):
    """A scan that cannot be read or measured."""


class ClinicalError(EmadError):
    """A clinical table, value or cut-off file that is impossible or ambiguous."""


class ModelError(EmadError):
    """A model folder or training configuration that cannot be used."""


class ReportError(EmadError):
    """A report folder that cannot be read or written."""


class MissingExtraError(EmadError, ImportError):
    """An optional package that is not installed."""


def first_problem(error: "ValidationError") -> str:
    """The first field of a stored file that is wrong, and what is wrong with it."""
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))} {first['msg']}"


def without_path(error: Exception, path: object, name: str) -> str:
    """The message on one line, with `name` for a path. Scans and their folders are often named after the patient."""
    return " ".join(str(error).replace(str(path), name).splitlines())
