"""The form of one visit. Its address has the draft's key and, until the draft is first saved, whose it is."""

from flask import Blueprint, Response, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel

from emad.app.drafts import Draft
from emad.app.form import sections
from emad.app.store import new_key
from emad.app.views.context import body, desk, session
from emad.app.views.uploads import Uploaded
from emad.app.visit_editor import VisitEditor, first_draft
from emad.core.checksum import checksum
from emad.core.errors import EmadError
from emad.core.report import Framework
from emad.readers.form import FormReading

pages = Blueprint("visit_form", __name__)


class _Typed(BaseModel):
    fields: dict[str, str]
    criteria: Framework
    keeps_dicom_source: bool = False
    unread_are_entered: bool = False


@pages.get("/new")
def new() -> ResponseReturnValue:
    return redirect(url_for(".show", key=new_key(), beside=request.args.get("beside")))


@pages.get("/change")
def change() -> ResponseReturnValue:
    """A visit has one draft, so that unfinished changes are found again."""
    folder = request.args["folder"]
    return redirect(url_for(".show", key=checksum(folder.encode()), beside=folder, change=1))


@pages.get("/form/<key:key>")
def show(key: str) -> str:
    editor = _editor(key, _draft(key))
    return render_template(
        "visit_form.html",
        editor=editor,
        form=editor.read(is_final=False),
        sections=sections(session().settings.marker_units),
        is_unfinished=desk().drafts.get(key) is not None,
        **_scan_state(key),
    )


@pages.post("/form/<key:key>")
def save(key: str) -> Response:
    editor = _saved(key)
    return _marks(editor, editor.read(is_final=False))


@pages.post("/form/<key:key>/report")
def write(key: str) -> Response:
    with session().writing:  # also while the id is looked up, so that two forms cannot both take it
        editor = _saved(key)
        form = editor.read(is_final=True)
        if form.problems:
            return _marks(editor, form)
        folder = editor.write(form)
    if editor.stored and folder == editor.draft.beside:
        return jsonify(rewritten=True, problems={}, notes=form.notes)
    return jsonify(go=url_for("patients.visit", folder=folder))


@pages.post("/form/<key:key>/join")
def join_namesake(key: str) -> Response:
    """Makes what was typed for a new patient a new visit of the stored one with that id."""
    draft = _draft(key)
    if (namesake := _editor(key, draft).namesake) is None:
        raise EmadError("No stored patient has this id.")
    desk().drafts.save(key, draft.model_copy(update={"beside": namesake.folder, "is_change": False}))
    return jsonify(go=url_for(".show", key=key))


@pages.post("/form/<key:key>/discard")
def discard(key: str) -> Response:
    beside = _editor(key, _draft(key)).beside
    desk().drafts.discard(key)
    return jsonify(go=url_for("patients.visit", folder=beside.folder) if beside else url_for("patients.home"))


@pages.post("/form/<key:key>/delete")
def delete_visit(key: str) -> Response:
    with session().writing:
        _editor(key, _draft(key)).delete()
    return jsonify(go=url_for("patients.home"))


@pages.get("/form/<key:key>/scan")
def scan(key: str) -> Response:
    state = _scan_state(key)
    return jsonify(html=render_template("parts/scan.html", editor=_editor(key, _draft(key)), **state))


@pages.post("/form/<key:key>/scan")
def measure(key: str) -> Response:
    uploaded = body(Uploaded)
    desk().drafts.save(key, _draft(key))
    with desk().uploads.take(uploaded.upload) as upload:
        desk().drafts.measure(key, upload, uploaded.series)
    return jsonify({})


@pages.delete("/form/<key:key>/scan")
def remove_scan(key: str) -> Response:
    """A dropped scan goes first, which uncovers the stored one."""
    if desk().drafts.scan(key):
        desk().drafts.discard_scan(key)
    elif (draft := _draft(key)).is_change:
        desk().drafts.save(key, draft.model_copy(update={"drops_stored_scan": True}))
    return scan(key)


def _draft(key: str) -> Draft:
    beside, is_change = request.args.get("beside", ""), "change" in request.args
    return desk().drafts.get(key) or first_draft(desk(), session().settings, beside, is_change)


def _editor(key: str, draft: Draft) -> VisitEditor:
    return VisitEditor(desk(), session().settings_for(draft.criteria), key, draft)


def _saved(key: str) -> VisitEditor:
    typed, before = body(_Typed), _draft(key)
    draft = before.model_copy(update=dict(typed) | {"fields": before.fields | typed.fields})
    desk().drafts.save(key, draft)
    return _editor(key, draft)


def _marks(editor: VisitEditor, form: FormReading) -> Response:
    namesake = editor.namesake and url_for("patients.visit", folder=editor.namesake.folder)
    return jsonify(problems=form.problems, notes=form.notes, namesake=namesake)


def _scan_state(key: str) -> dict[str, object]:
    return {"scan": desk().drafts.scan(key), "has_dicom_source": desk().drafts.has_dicom_source(key)}
