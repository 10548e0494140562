"""The form of one visit. Its address has the draft's key and, until the draft is first saved, whose it is."""

from flask import Blueprint, Response, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel

from emad.app.clinic_folder import new_key
from emad.app.drafts import Draft
from emad.app.form import VisitEditor, sections
from emad.app.views.base import Uploaded, body, session, workspace
from emad.core.checksum import checksum
from emad.core.errors import EmadError, ReportError
from emad.core.report import Framework
from emad.readers.tables.typed_values import FormReading
from emad.store.checks import check_revision

pages = Blueprint("visit_form", __name__)
_STALE_DRAFT = (
    "This form has been changed in another tab, so this was not saved. Load the page again, to see it as it is."
)


class _Seen(BaseModel):
    """What the page last knew of the patient's record and of the draft."""

    revision: int | None = None
    edition: int | None = None


class _Typed(_Seen):
    saved_by: str = ""
    fields: dict[str, str]
    criteria: Framework
    keeps_dicom_source: bool = False
    unread_are_entered: bool = False
    shifts_ages: bool = False
    scan_is_confirmed: bool = False


@pages.get("/new")
def new() -> ResponseReturnValue:
    return redirect(url_for(".show", key=new_key(), beside=request.args.get("beside")))


@pages.get("/change")
def change() -> ResponseReturnValue:
    """A visit has one draft, so that unfinished changes are found again."""
    folder = request.args["folder"]
    drafts, usual = workspace().drafts.all(), checksum(folder.encode())
    own = (key for key, draft in drafts.items() if draft.is_change and draft.beside == folder)
    return redirect(url_for(".show", key=next(own, new_key() if usual in drafts else usual), beside=folder, change=1))


@pages.get("/form/<key:key>")
def show(key: str) -> str:
    editor = _editor(key)
    form = editor.read(is_final=False)
    return render_template(
        "visit_form.html",
        editor=editor,
        form=form,
        marks=_marks(editor, form),
        sections=sections(editor.markers),
        is_unfinished=workspace().drafts.get(key) is not None,
    )


@pages.post("/form/<key:key>")
def save(key: str) -> Response:
    with session().writing:
        editor = _saved(key)
    return jsonify(_marks(editor, editor.read(is_final=False)))


@pages.post("/form/<key:key>/report")
def write(key: str) -> Response:
    with session().writing:  # also while the id is looked up, so that two forms cannot both take it
        editor = _saved(key)
        form = editor.read(is_final=True)
        if form.problems:
            return jsonify(_marks(editor, form))
        written = editor.write(form)
        before = editor.beside if editor.stored else None
        if before and (written.folder, written.outcome.id) == (before.folder, before.outcome.id):
            fresh = VisitEditor(workspace(), key, Draft(beside=written.folder, is_change=True, edition=0))
            return jsonify(_marks(fresh, form) | {"rewritten": True})
    return jsonify(go=url_for("patients.visit", folder=written.folder))


@pages.post("/form/<key:key>/join")
def join_namesake(key: str) -> Response:
    """Makes what was typed for a new patient a new visit of the stored one with that id."""
    with session().writing:
        editor = _editor(key)
        if editor.namesake is None or editor.beside:
            raise EmadError("No stored patient has this id.")
        joined = editor.draft.moved_beside(editor.namesake.folder)
        workspace().drafts.save(key, joined.model_copy(update={"is_change": False}))
    return jsonify(go=url_for(".show", key=key))


@pages.post("/form/<key:key>/discard")
def discard(key: str) -> Response:
    with session().writing:
        editor = _editor(key)
        editor.discard()
    address = url_for("patients.visit", folder=editor.beside.folder) if editor.beside else url_for("patients.home")
    return jsonify(go=address)


@pages.post("/form/<key:key>/delete")
def delete_visit(key: str) -> Response:
    with session().writing:
        _editor(key).delete(body(_Seen).revision if request.is_json else None)
    return jsonify(go=url_for("patients.home"))


@pages.get("/form/<key:key>/scan")
def scan(key: str) -> Response:
    editor = _editor(key)
    doubts = editor.scan_doubts(editor.read(is_final=False))
    return jsonify(html=render_template("parts/scan.html", editor=editor), scan_doubts=doubts)


@pages.post("/form/<key:key>/scan")
def measure(key: str) -> Response:
    uploaded, at = body(Uploaded), workspace()
    with session().writing:
        at.drafts.save(key, _editor(key).draft.model_copy(update={"scan_is_confirmed": False}))

    def keeps_source() -> bool:
        return bool((draft := at.drafts.get(key)) and draft.keeps_dicom_source)

    with at.uploads.take(uploaded.upload) as upload:
        at.scans.measure(key, upload, uploaded.series, keeps_source)
    return jsonify({})


@pages.delete("/form/<key:key>/scan")
def remove_scan(key: str) -> Response:
    """A dropped scan goes first, which uncovers the stored one."""
    with session().writing:
        if workspace().scans.get(key):
            workspace().scans.discard(key)
        elif (draft := _editor(key).draft).is_change:
            workspace().drafts.save(key, draft.model_copy(update={"drops_stored_scan": True}))
    return scan(key)


def _editor(key: str) -> VisitEditor:
    """A draft that is not yet saved is for a new patient, or for the one who has the visit in the folder `beside`."""
    draft, beside = workspace().drafts.get(key), request.args.get("beside", "")
    if draft is None and beside and not workspace().store.visit(beside).outcome.id:
        raise ReportError("This report has no patient id, so it can be read here but not changed or added to.")
    first = Draft(beside=beside, is_change="change" in request.args and bool(beside), edition=0)
    return VisitEditor(workspace(), key, draft or first)


def _saved(key: str) -> VisitEditor:
    typed, before = body(_Typed), _editor(key)
    if before.stored:
        check_revision(before.person.record, typed.revision)
    is_own_save = typed.saved_by and typed.saved_by == before.draft.saved_by  # whose answer may have been a refusal
    if typed.edition not in (None, before.draft.edition) and not is_own_save:
        raise EmadError(_STALE_DRAFT, "stale")
    editor = before.with_typed(**typed.model_dump(exclude=set(_Seen.model_fields)))
    workspace().drafts.save(key, editor.draft)
    workspace().scans.keep_dicom_source(key, editor.keeps_dicom_source)
    return editor


def _marks(editor: VisitEditor, form: FormReading) -> dict[str, object]:
    return {
        "problems": form.problems,
        "notes": form.notes,
        "namesake": editor.namesake and not editor.beside and url_for("patients.visit", folder=editor.namesake.folder),
        "scan_doubts": editor.scan_doubts(form),
        "offers_age_shift": editor.offers_age_shift(form),
        "seen": {"revision": editor.person.record.revision, "edition": editor.draft.edition},
    }
