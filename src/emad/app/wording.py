"""The library's messages, for a reader who has no terminal."""

import logging
import re

from emad.catalogue.variables import VARIABLES
from emad.core.errors import EmadError

logger = logging.getLogger(__name__)
_REWORDINGS = {
    r"^.*?[/\\]\.emad-app[/\\].*?[/\\]dropped[/\\]": "",  # a scan's refusal begins with its path
    r", as --series asked": ", as you asked",
    r" Choose another with --series\.": "",
    r"name it with --series": "choose it",
    r"Without --series, ": "Had you not chosen it, ",
    r"Leave out --format dicom, or export": "Export",
    r"measure it with `emad report --labels`": "keep the scan that it was drawn on",
}


def plain(message: str) -> str:
    for pattern, words in _REWORDINGS.items():
        message = re.sub(pattern, words, message)
    return message


def as_a_choice(doubt: str) -> str:
    """The readers advise renaming a column. In the app, its variable is chosen from a list."""
    return re.sub(
        r"\bname it (\w+(?: or \w+)?)",
        lambda advice: "choose " + " or ".join(map(label_of, advice[1].split(" or "))),
        doubt,
    )


def label_of(variable: str) -> str:
    return VARIABLES[variable].name if variable in VARIABLES else variable


def message_for(error: Exception) -> str:
    """The text of a fault goes to the terminal alone, since a library's message may quote a name or a birth date."""
    if isinstance(error, EmadError):
        return plain(str(error))
    logger.error("emad app: a request failed.", exc_info=error)
    if isinstance(error, OSError) and error.strerror:
        return f"A file could not be read or written ({error.strerror})."
    return f"emad met a fault of its own ({type(error).__name__}). The window that emad was started in has the details."
