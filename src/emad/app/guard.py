"""What every request must pass, before the app sees it.

The token is the first part of each path. A cookie would be sent to every other port of this host too.
"""

import secrets
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.utils import redirect
from werkzeug.wrappers import Response

HOST = "127.0.0.1"
_REFUSAL = "emad serves nothing at this address. Start emad again, and use the page or the address that it gives.\n"


class Guard:
    def __init__(self, application: WSGIApplication) -> None:
        self.application = application
        self.token = secrets.token_urlsafe(32)
        # For starting the browser, whose command line other users of the computer can read. It works once.
        self.launch_token = secrets.token_urlsafe(32)
        self._is_launched = False

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._handler(environ)(environ, start_response)

    def _handler(self, environ: WSGIEnvironment) -> WSGIApplication:
        given, slash, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        if _is_from_own_page(environ):
            if _same(given, self.token):
                environ["SCRIPT_NAME"], environ["PATH_INFO"] = f"/{self.token}", slash + rest
                return self.application
            if _same(given, self.launch_token) and not self._is_launched:
                self._is_launched = True
                return redirect(f"/{self.token}/")
        return Response(_REFUSAL, status=403)


def _is_from_own_page(environ: WSGIEnvironment) -> bool:
    """Another Host is a site whose name was pointed at this computer; another Origin is another site's page."""
    host = f"{HOST}:{environ['SERVER_PORT']}"
    return environ.get("HTTP_HOST") == host and environ.get("HTTP_ORIGIN", f"http://{host}") == f"http://{host}"


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(), token.encode())
