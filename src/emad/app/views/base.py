"""What all pages rest on: the session, its folder of reports, dropped files, and quitting."""

from importlib.resources import files
from pathlib import Path
from typing import Literal, TypeVar

from flask import Blueprint, Response, current_app, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import BadRequest, NotFound

from emad.app.session import Session, Workspace, last_folder
from emad.core.errors import EmadError

pages = Blueprint("base", __name__)
Body = TypeVar("Body", bound=BaseModel)
_WITHOUT_A_FOLDER = ("static", "base.css", "base.folder", "base.choose_folder", "base.quit_app")


class _Choice(BaseModel):
    folder: str


class _Announcement(BaseModel):
    kind: Literal["scan", "scans", "table"]
    files: int
    size: int


class Uploaded(BaseModel):
    upload: str  # its key
    series: int | None = None


def session() -> Session:
    return current_app.extensions["emad"]


def workspace() -> Workspace:
    if (found := session().workspace) is None:
        raise NotFound
    return found


def body(kind: type[Body]) -> Body:
    try:
        return kind.model_validate(request.get_json())
    except ValidationError:
        raise BadRequest from None


@pages.before_app_request
def ask_for_a_folder() -> ResponseReturnValue | None:
    if opened := session().workspace:
        opened.uploads.discard_abandoned()
    return None if opened or request.endpoint in _WITHOUT_A_FOLDER else redirect(url_for("base.folder"))


@pages.get("/base.css")
def css() -> Response:
    return Response((files("emad.outputs") / "assets" / "base.css").read_bytes(), mimetype="text/css")


@pages.get("/folder")
def folder() -> str:
    opened = session().workspace
    # Not in Documents, which is often copied to a cloud.
    suggested = opened.store.root if opened else last_folder() or Path.home() / "emad-reports"
    return render_template("folder.html", suggested=suggested)


@pages.post("/folder")
def choose_folder() -> Response:
    path = Path(body(_Choice).folder.strip().strip('"')).expanduser()  # Windows copies a path with quotation marks
    if not path.is_absolute():
        raise EmadError(f"Give the folder's whole path, such as {Path.home() / 'emad-reports'}.")
    session().choose_folder(path)
    return jsonify(go=url_for("patients.home"))


@pages.post("/uploads")
def begin_upload() -> Response:
    announced = body(_Announcement)
    key = workspace().uploads.begin(announced.kind, announced.files, announced.size)
    return jsonify(upload=key, url=url_for(".add_to_upload", key=key))


@pages.put("/uploads/<key:key>")
def add_to_upload(key: str) -> Response:
    workspace().uploads.add(key, request.args["name"], request.args.get("offset", 0, type=int), request.get_data())
    return jsonify({})


@pages.delete("/uploads/<key:key>")
def discard_upload(key: str) -> Response:
    workspace().uploads.discard(key)
    return jsonify({})


@pages.post("/quit")
def quit_app() -> Response:
    response = jsonify(page=render_template("closed.html"))
    response.call_on_close(session().quit.set)
    return response
