"""Preparing a batch, and following it."""

from collections import Counter
from contextlib import suppress
from typing import Literal

from flask import Blueprint, Response, jsonify, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel
from werkzeug.exceptions import NotFound

from emad.app.batches import NO_SCAN, Batch, Dropped, visit_key
from emad.app.clinic_folder import StoredVisit, new_key
from emad.app.error_messages import message_for
from emad.app.form import sections
from emad.app.views.base import Uploaded, body, workspace
from emad.core.errors import EmadError
from emad.core.report import Framework
from emad.outputs.index import is_batch_folder
from emad.outputs.outcome import Outcome
from emad.readers.tables.column_names import DATE_ORDERS
from emad.readers.tables.preview import ColumnReading
from emad.store.record import label_of

pages = Blueprint("batches", __name__)
_MOST_ROWS_SHOWN = 1000
_EFFECTS = ("refused", "changed", "added", "unchanged")  # in the order that they are shown
_COLUMN_ROLES = {
    "id": "Patient id",
    "date": "Visit date",
    **dict(zip(DATE_ORDERS, ("Visit date, day first", "Visit date, month first"), strict=True)),
    "scan": "The scan's file or folder",
    "series": "DICOM series number",
}


class _Change(BaseModel):
    """What the user has just changed."""

    corrections: dict[int, str] = {}
    scans: dict[str, str] = {}
    criteria: Framework | Literal[""] | None = None  # empty for each patient's own
    with_dicom: bool | None = None


@pages.get("/batch")
def new() -> ResponseReturnValue:
    return redirect(url_for(".show", key=new_key()))


@pages.get("/batch/<key:key>")
def show(key: str) -> str:
    if workspace().batches.get(key).title:
        return render_template("batch_run.html", **_progress(key))
    return render_template("batch_plan.html", **_plan(key))


@pages.get("/batch/<key:key>/progress")
def progress(key: str) -> Response:
    shown = _progress(key)
    return jsonify(html=render_template("parts/batch_progress.html", **shown), running=shown["running"] is not None)


@pages.post("/batch/<key:key>/table")
def set_table(key: str) -> Response:
    with workspace().uploads.take(body(Uploaded).upload) as upload:
        workspace().batches.set_table(key, upload)
    return _new_plan(key)


@pages.post("/batch/<key:key>/scans")
def add_scans(key: str) -> Response:
    with workspace().uploads.take(body(Uploaded).upload) as upload:
        workspace().batches.add_scans(key, upload)
    return _new_plan(key)


@pages.delete("/batch/<key:key>/scans")
def remove_scans(key: str) -> Response:
    workspace().batches.remove_scans(key)
    return _new_plan(key)


@pages.post("/batch/<key:key>")
def change(key: str) -> Response:
    changed, batch = body(_Change), workspace().batches.get(key)
    if changed.corrections:
        workspace().batches.correct_columns(key, changed.corrections)
    workspace().batches.change(
        key,
        chosen_scans=batch.chosen_scans | {visit: name.strip() or NO_SCAN for visit, name in changed.scans.items()},
        criteria=batch.criteria if changed.criteria is None else changed.criteria or None,
        with_dicom=batch.with_dicom if changed.with_dicom is None else changed.with_dicom,
    )
    return _new_plan(key)


@pages.post("/batch/<key:key>/run")
def run(key: str) -> Response:
    workspace().batches.run(key)
    return jsonify(go=url_for(".show", key=key))


@pages.post("/batch/<key:key>/stop")
def stop(key: str) -> Response:
    if running := workspace().batches.running(key):
        running.stopping.set()
    return jsonify({})


@pages.post("/batch/<key:key>/end")
def end(key: str) -> Response:
    workspace().batches.end(key)
    return jsonify(go=url_for("patients.home"))


def _new_plan(key: str) -> Response:
    return jsonify(html=render_template("parts/batch_plan.html", **_plan(key)))


def _plan(key: str) -> dict[str, object]:
    """A table that is refused as a whole still shows its columns, if it can, since a correction may mend it."""
    batches = workspace().batches
    dropped, columns, rows, left, problem = batches.dropped(key), [], [], [], ""
    if dropped.batch.table_name:
        try:
            columns = dropped.columns
            if open_dates := [column.name for column in columns if column.could_be == DATE_ORDERS]:
                raise EmadError(f"Choose below whether the column {open_dates[0]} has the day or the month first.")
            plan = batches.plan(dropped)
            rows, left = batches.checked_rows(plan), plan.left
        except EmadError as error:
            problem = message_for(error)
    return {
        "key": key,
        "dropped": dropped,
        "problem": problem,
        "columns": columns,
        "doubts": {index: doubt for index, column in enumerate(columns) if (doubt := _doubt(dropped, index, column))},
        "visit_key": visit_key,
        "roles": _COLUMN_ROLES,
        "sections": sections(dropped.markers),
        "rows": rows,
        "counts": Counter(row.effect for row in rows),
        "rows_shown": sorted(rows, key=lambda row: _EFFECTS.index(row.effect))[:_MOST_ROWS_SHOWN],
        "left": left,
    }


def _doubt(dropped: Dropped, index: int, column: ColumnReading) -> str:
    if dropped.batch.corrections.get(index) == "":
        return ""
    choices = " or ".join(f"“{_COLUMN_ROLES.get(name) or label_of(name)}”" for name in column.could_be)
    if column.doubt:
        return f"{'Not used' if column.variable else 'Not read'}: {column.doubt}." + (choices and f" Choose {choices}.")
    return choices and f"Is it {choices}? If so, choose that."


def _as_it_is_now(batch: Batch, outcome: Outcome) -> StoredVisit | None:
    """A value may have been changed after the batch."""
    with suppress(NotFound):
        return workspace().store.find(f"{batch.out}/{outcome.folder}".lstrip("/")) if outcome.status == "ok" else None
    return None


def _progress(key: str) -> dict[str, object]:
    batches = workspace().batches
    running, batch = batches.running(key), batches.get(key)  # in this order, lest the last news be missed
    shown = sorted(batch.outcomes, key=lambda outcome: (outcome.status == "ok", not outcome.note))[:_MOST_ROWS_SHOWN]
    return {
        "key": key,
        "batch": batch,
        "running": running,
        "counts": Counter(outcome.status for outcome in batch.outcomes),
        "outcomes": [(outcome, _as_it_is_now(batch, outcome)) for outcome in shown],
        "has_index": is_batch_folder(batches.out_of(batch)),
    }
