"""The list of patients, a visit's report, and its files."""

import io
import zipfile

from flask import Blueprint, Response, jsonify, render_template, request, send_file, url_for
from werkzeug.exceptions import NotFound

from emad.app.views.context import FRAMED_BY_THE_APP, desk, session
from emad.core.errors import EmadError
from emad.outputs.folder import DICOM_SOURCE, FORMATS, JSON, LABELS, PAGE, PDF, THUMBNAIL
from emad.outputs.outcome import folder_name
from emad.outputs.summary import INDEX, SUMMARY
from emad.pipeline.patient import Patient

pages = Blueprint("patients", __name__)
_SERVED = (PAGE, PDF, JSON, LABELS, THUMBNAIL, INDEX, SUMMARY)
_NO_DICOM_SOURCE = (
    "DICOM files need the headers of a DICOM scan, which name the patient and were not kept. Choose Change values, "
    "drop the DICOM scan again, and tick that you will want DICOM files."
)


@pages.get("/")
def home() -> str:
    return render_template(
        "home.html", patients=desk().store.patients(), drafts=desk().drafts.all(), batches=desk().batches.all()
    )


@pages.get("/visit")
def visit() -> str:
    store, folder = desk().store, request.args["folder"]
    shown = store.visit(folder)
    return render_template(
        "visit.html",
        visit=shown,
        visits=store.visits_beside(shown),
        has_pdf=store.path(f"{folder}/{PDF}").exists(),
    )


@pages.get("/files/<path:name>")
def file(name: str) -> Response:
    path = desk().store.path(name)
    if path.name not in _SERVED or not path.is_file():
        raise NotFound
    content = io.BytesIO(path.read_bytes())  # on Windows, a file that is open cannot be replaced
    saved_as = _download_name(name.rpartition("/")[0], ".pdf") if path.name == PDF else path.name
    response = send_file(content, as_attachment=path.suffix not in (".html", ".pdf"), download_name=saved_as)
    response.headers.update(FRAMED_BY_THE_APP)
    return response


@pages.post("/dicom")
def write_dicom() -> Response:
    store, folder = desk().store, request.args["folder"]
    if not _has_dicom_files(folder):
        shown = store.visit(folder)
        if not store.path(f"{folder}/{DICOM_SOURCE}").exists():
            raise EmadError(_NO_DICOM_SOURCE)
        desk().batches.check_is_over(folder)
        with session().writing:
            Patient(store.home(shown.home), shown.id or "", session().settings).add_dicom_files(store.path(folder))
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
            archive.write(desk().store.path(f"{folder}/{name}"), name)
    content.seek(0)
    return send_file(content, as_attachment=True, download_name=_download_name(folder, "-dicom.zip"))


def _has_dicom_files(folder: str) -> bool:
    return all(desk().store.path(f"{folder}/{name}").exists() for name in FORMATS["dicom"])


def _download_name(folder: str, ending: str) -> str:
    """With the id and the date, so that two patients' downloads are not mistaken for each other."""
    shown = desk().store.visit(folder)
    return folder_name(shown.id or "report") + (f"-{shown.date}" if shown.date else "") + ending
