"""The list of patients, and a visit's report: its page, its files, and checking a letter against it."""

import io
import zipfile
from pathlib import Path

from flask import Blueprint, Response, jsonify, render_template, request, send_file, url_for
from werkzeug.exceptions import NotFound

from emad.api.check import check_letter
from emad.app.clinic_folder import new_key
from emad.app.views.base import session, workspace
from emad.core.errors import EmadError
from emad.core.files import staging_folder
from emad.outputs.files import DICOM_SOURCE, FORMATS, JSON, LABELS, PAGE, PDF, THUMBNAIL, folder_name
from emad.outputs.index import INDEX, is_batch_folder
from emad.store.changes import with_dicom_files
from emad.store.summary import SUMMARY

pages = Blueprint("patients", __name__)
_SERVED = (PAGE, PDF, JSON, LABELS, THUMBNAIL, INDEX, SUMMARY)
_AT_A_TIME = 100  # patients in the list
_LETTERS_KEPT = 5
# For the library's own pages, which state the rest of their policy themselves.
_FRAMED_BY_THE_APP = {"Content-Security-Policy": "frame-ancestors 'self'"}
_NO_DICOM_SOURCE = (
    "DICOM files need the headers of a DICOM scan, which name the patient and were not kept. Choose Change values, "
    "drop the DICOM scan again, and tick that you will want DICOM files."
)


@pages.get("/")
def home() -> str:
    store, drafts = workspace().store, workspace().drafts.all()
    return render_template(
        "home.html",
        drafts=[(key, draft, draft.beside and store.find(draft.beside)) for key, draft in drafts.items()],
        batches=workspace().batches.all(),
        has_index=is_batch_folder(store.root),
        **_found(),
    )


@pages.get("/search")
def search() -> Response:
    return jsonify(html=render_template("parts/patients.html", **_found()))


@pages.get("/index")
def index() -> str:
    return render_template("index.html", out=request.args.get("out", ""))


@pages.get("/visit")
def visit() -> str:
    store, folder = workspace().store, request.args["folder"]
    return render_template(
        "visit.html",
        visit=store.visit(folder),
        has_dicom_source=store.path(f"{folder}/{DICOM_SOURCE}").exists(),
        has_dicom_files=_has_dicom_files(folder),
        has_pdf=store.path(f"{folder}/{PDF}").exists(),
    )


@pages.get("/files/<path:name>")
def file(name: str) -> Response:
    path = workspace().store.path(name)
    if path.name not in _SERVED or not path.is_file():
        raise NotFound
    if path.name in (INDEX, SUMMARY):
        workspace().summaries.bring_up_to_date(path.parent)
    content = io.BytesIO(path.read_bytes())  # on Windows, a file that is open cannot be replaced
    saved_as = _download_name(name.rpartition("/")[0], ".pdf") if path.name == PDF else path.name
    response = send_file(content, as_attachment=path.suffix not in (".html", ".pdf", ".jpg"), download_name=saved_as)
    response.headers.update(_FRAMED_BY_THE_APP)
    return response


@pages.post("/dicom")
def write_dicom() -> Response:
    store, folder = workspace().store, request.args["folder"]
    if not _has_dicom_files(folder):
        shown = store.visit(folder)
        if not store.path(f"{folder}/{DICOM_SOURCE}").exists():
            raise EmadError(_NO_DICOM_SOURCE)
        with session().writing:
            person = store.person(shown)
            if visit := person.record.visit_in(shown.own_folder):
                workspace().change(person, with_dicom_files(person.record, visit))
    if not _has_dicom_files(folder):
        raise EmadError("The DICOM files could not be written. The window that emad was started in has the cause.")
    return jsonify(download=url_for(".dicom", folder=folder))


@pages.get("/dicom")
def dicom() -> Response:
    folder, content = request.args["folder"], io.BytesIO()
    if not _has_dicom_files(folder):
        raise NotFound
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in FORMATS["dicom"]:
            archive.write(workspace().store.path(f"{folder}/{name}"), name)
    content.seek(0)
    return send_file(content, as_attachment=True, download_name=_download_name(folder, "-dicom.zip"))


@pages.get("/letter")
def letter() -> str:
    return render_template("letter.html", visit=workspace().store.visit(request.args["folder"]))


@pages.post("/letter")
def check() -> Response:
    """The letter is never stored."""
    store, letters, folder = workspace().store, workspace().letters, request.args["folder"]
    store.home(store.visit(folder).person.home)
    with staging_folder(store.scratch) as scratch:
        check_letter(_saved_letter(scratch), store.path(folder), html=scratch / "checked.html")
        key = new_key()
        letters[key] = (scratch / "checked.html").read_bytes()
    for old in list(letters)[:-_LETTERS_KEPT]:
        letters.pop(old, None)
    return jsonify(page=url_for(".checked_letter", key=key))


@pages.get("/letter/<key:key>")
def checked_letter(key: str) -> Response:
    if key not in workspace().letters:
        raise NotFound
    return Response(workspace().letters[key], mimetype="text/html", headers=_FRAMED_BY_THE_APP)


def _found() -> dict[str, object]:
    words, count = request.args.get("search", ""), request.args.get("count", _AT_A_TIME, type=int)
    found = workspace().store.patients(words)
    total = sum(bool(each.outcomes) for each in workspace().store.clinic.known_people())
    return {"search": words, "patients": found[:count], "found": len(found), "total": total, "more": count + _AT_A_TIME}


def _has_dicom_files(folder: str) -> bool:
    return all(workspace().store.path(f"{folder}/{name}").exists() for name in FORMATS["dicom"])


def _download_name(folder: str, ending: str) -> str:
    """With the id and the date, so that two patients' downloads are not mistaken for each other."""
    shown = workspace().store.visit(folder).outcome
    return folder_name(shown.id or "report") + (f"-{shown.date}" if shown.date else "") + ending


def _saved_letter(folder: Path) -> Path:
    """The library's refusals begin with the file's name."""
    if file := request.files.get("file"):
        suffix = Path(file.filename or "").suffix.lower()
        path = folder / f"The letter{suffix if suffix in ('.docx', '.pdf') else ''}"
        file.save(path)
        return path
    if not request.form.get("text", "").strip():
        raise EmadError("Paste the letter first, or choose its file.")
    (folder / "The letter").write_text(request.form["text"], encoding="utf-8", newline="")
    return folder / "The letter"
