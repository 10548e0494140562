"""The web server and its Flask application, with the checks on every request and the headers of every response.

It listens on the loopback address only.
"""

import io
import logging
import mimetypes
import secrets
import socket
import threading
from collections.abc import Iterable
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Request, Response, jsonify, redirect, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from waitress import create_server
from werkzeug.exceptions import HTTPException
from werkzeug.routing import BaseConverter

from emad.app.error_messages import http_message, message_for
from emad.app.session import Session
from emad.app.uploads import MAX_REQUEST_BYTES
from emad.app.views import base, batches, patients, visit_form
from emad.clinical.causes import FRAMEWORK_NAMES
from emad.core.errors import EmadError
from emad.core.report import NOTICE

HOST = "127.0.0.1"
_REFUSAL = "emad serves nothing at this address. Start emad again, and use the page or the address that it gives.\n"
_OWN_PAGES = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; frame-src 'self'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _OWN_PAGES,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the token is in the address
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """It listens from the start, and answers inside `run`. Port 0 is any free one."""

    def __init__(self, session: Session, port: int) -> None:
        self.session = session
        guard = Guard(create_site(session))
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
        try:
            listening = socket.create_server((HOST, port))  # waitress's own would let two apps share a port on Windows
            self._server = create_server(
                guard,
                sockets=[listening],
                threads=8,
                max_request_body_size=MAX_REQUEST_BYTES,
                inbuf_overflow=MAX_REQUEST_BYTES,  # so that no upload is spooled to the system's temporary folder
            )
        except OSError as error:
            raise EmadError(f"Port {port} cannot be used ({error.strerror}). Choose another, or none.") from None
        origin = f"http://{HOST}:{self._server.effective_port}"
        self.address, self.launch_address = f"{origin}/{guard.token}/", f"{origin}/{guard.launch_token}/"

    def run(self) -> None:
        """Until the user quits."""
        threading.Thread(target=self._server.run, daemon=True).start()
        threading.Thread(target=self.session.load_model, daemon=True).start()
        while not self.session.quit.wait(0.5):  # on Windows, Ctrl-C does not end a wait without a limit
            pass


class Guard:
    """It lets only the requests through that come from the app's own pages, and have its token."""

    def __init__(self, application: WSGIApplication) -> None:
        self.application = application
        self.token = secrets.token_urlsafe(32)
        # For starting the browser, whose command line other users of the computer can read. It works once.
        self.launch_token = secrets.token_urlsafe(32)
        self._is_launched = False

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given, slash, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        if _is_from_own_page(environ):
            if _same(given, self.token):
                environ["SCRIPT_NAME"], environ["PATH_INFO"] = f"/{self.token}", slash + rest
                return self.application(environ, start_response)
            if _same(given, self.launch_token) and not self._is_launched:
                self._is_launched = True
                return redirect(f"/{self.token}/")(environ, start_response)
        return Response(_REFUSAL, status=403)(environ, start_response)


def _is_from_own_page(environ: WSGIEnvironment) -> bool:
    """Another Host is a site whose name was pointed at this computer; another Origin is another site's page."""
    host = f"{HOST}:{environ['SERVER_PORT']}"
    return environ.get("HTTP_HOST") == host and environ.get("HTTP_ORIGIN", f"http://{host}") == f"http://{host}"


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())


class _Key(BaseConverter):
    regex = "[0-9a-f]{12}"


class _InMemoryRequest(Request):
    """werkzeug's own spools a file of over 500 KiB to the system's temporary folder."""

    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        return io.BytesIO()


def create_site(session: Session) -> Flask:
    """The Flask application."""
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say text/plain, which browsers do not run
    site = Flask("emad.app")
    site.request_class = _InMemoryRequest
    site.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    site.extensions["emad"] = session
    site.url_map.converters["key"] = _Key
    site.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    site.jinja_env.globals |= {"app": session, "notice": NOTICE, "criteria_names": FRAMEWORK_NAMES}
    for views in (base, batches, patients, visit_form):
        site.register_blueprint(views.pages)
    site.register_error_handler(Exception, _error)
    site.after_request(_with_headers)
    return site


def _error(error: Exception) -> ResponseReturnValue:
    """The page's script shows the message where the user is, so that nothing typed is lost."""
    if isinstance(error, HTTPException):
        status = error.code or 400
        message = http_message(status)
    else:
        message, status = message_for(error), 422 if isinstance(error, EmadError) else 500
    if request.method == "GET" and request.accept_mimetypes.best != "application/json":
        return render_template("error.html", message=message), status
    return jsonify(message=message), status


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    response.headers["Cache-Control"] = "no-store"
    return response
