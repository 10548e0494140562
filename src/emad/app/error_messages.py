"""What the app tells the user of an error: a refusal, an HTTP error, or a fault of its own."""

import logging

from emad.core.errors import EmadError

logger = logging.getLogger(__name__)

_HTTP_MESSAGES = {
    404: "This is not in emad's folder. It may have been moved or renamed.",
    413: "That is over the limit of size.",
}


def message_for(error: Exception) -> str:
    """For the user. A fault's text goes to the terminal alone, since a library may quote a name or a birth date."""
    if isinstance(error, EmadError):
        return str(error)
    logger.error("emad app: a request failed.", exc_info=error)
    if isinstance(error, OSError) and error.strerror:
        return f"A file could not be read or written ({error.strerror})."
    return f"emad met a fault of its own ({type(error).__name__}). The window that emad was started in has the details."


def http_message(status: int) -> str:
    return _HTTP_MESSAGES.get(status, "emad did not understand the request.")
