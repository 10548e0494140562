"""Preparing a batch, and following it."""

from collections import Counter

from flask import Blueprint, Response, jsonify, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel
from werkzeug.exceptions import NotFound

from emad.app.batches import NO_SCAN, Plan, visit_key
from emad.app.form import sections
from emad.app.store import new_key
from emad.app.views.context import body, desk, session
from emad.app.views.uploads import Uploaded
from emad.app.wording import as_a_choice, label_of, message_for
from emad.core.errors import EmadError
from emad.core.report import Framework
from emad.outputs.summary import INDEX
from emad.readers.columns import DATE_ORDERS
from emad.readers.preview import ColumnReading
from emad.readers.rows import Row

pages = Blueprint("batches", __name__)
_MOST_ROWS_SHOWN = 1000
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
    criteria: Framework | None = None
    with_dicom: bool | None = None


@pages.get("/batch")
def new() -> ResponseReturnValue:
    return redirect(url_for(".show", key=new_key()))


@pages.get("/batch/<key:key>")
def show(key: str) -> str:
    if desk().batches.get(key).out:
        return render_template("batch_run.html", **_progress(key))
    return render_template("batch_plan.html", **_plan(key))


@pages.get("/batch/<key:key>/index")
def index(key: str) -> str:
    return render_template("batch_index.html", key=key, batch=desk().batches.get(key))


@pages.get("/batch/<key:key>/progress")
def progress(key: str) -> Response:
    shown = _progress(key)
    return jsonify(html=render_template("parts/batch_progress.html", **shown), running=shown["task"] is not None)


@pages.post("/batch/<key:key>/table")
def set_table(key: str) -> Response:
    with desk().uploads.take(body(Uploaded).upload) as upload:
        desk().batches.set_table(key, upload)
    return _new_plan(key)


@pages.post("/batch/<key:key>/scans")
def add_scans(key: str) -> Response:
    with desk().uploads.take(body(Uploaded).upload) as upload:
        desk().batches.add_scans(key, upload)
    return _new_plan(key)


@pages.delete("/batch/<key:key>/scans")
def remove_scans(key: str) -> Response:
    desk().batches.remove_scans(key)
    return _new_plan(key)


@pages.post("/batch/<key:key>")
def change(key: str) -> Response:
    changed, batch = body(_Change), desk().batches.get(key)
    desk().batches.change(
        key,
        corrections=batch.corrections | changed.corrections,
        chosen_scans=batch.chosen_scans | {visit: name.strip() or NO_SCAN for visit, name in changed.scans.items()},
        **changed.model_dump(include={"criteria", "with_dicom"}, exclude_none=True),
    )
    return _new_plan(key)


@pages.post("/batch/<key:key>/run")
def run(key: str) -> Response:
    desk().batches.run(key)
    return jsonify(go=url_for(".show", key=key))


@pages.post("/batch/<key:key>/stop")
def stop(key: str) -> Response:
    if task := desk().batches.task(key):
        task.stop()
    return jsonify({})


@pages.post("/batch/<key:key>/end")
def end(key: str) -> Response:
    desk().batches.end(key)
    return jsonify(go=url_for("patients.home"))


def is_refused(row: Row) -> bool:
    return isinstance(row.visit, EmadError)


def _new_plan(key: str) -> Response:
    return jsonify(html=render_template("parts/batch_plan.html", **_plan(key)))


def _plan(key: str) -> dict[str, object]:
    """A table that is refused as a whole still shows its columns, if it can, since a correction may mend it."""
    plan, columns, rows, problem = desk().batches.plan(key), [], [], ""
    if plan.batch.table_name:
        try:
            columns = plan.columns
            rows = plan.rows
        except EmadError as error:
            problem = message_for(error)
    return {
        "key": key,
        "plan": plan,
        "problem": problem,
        "columns": columns,
        "doubts": {index: doubt for index, column in enumerate(columns) if (doubt := _doubt(plan, index, column))},
        "visit_key": visit_key,
        "roles": _COLUMN_ROLES,
        "sections": sections(session().settings.marker_units),
        "rows": rows,
        "refused": sum(map(is_refused, rows)),
        "rows_shown": sorted(rows, key=lambda row: not is_refused(row))[:_MOST_ROWS_SHOWN],
    }


def _doubt(plan: Plan, index: int, column: ColumnReading) -> str:
    if plan.batch.corrections.get(index) == "":
        return ""
    if column.doubt:
        return f"{'Not used' if column.variable else 'Not read'}: {as_a_choice(column.doubt)}."
    return f"Is it {label_of(column.nearest)}? If so, choose that." if column.nearest else ""


def _headline(folder: str) -> str | None:
    """Of the report as it is now, since a value may have been changed after the batch."""
    try:
        return str(desk().store.visit(folder).headline)
    except (NotFound, EmadError):
        return None


def _progress(key: str) -> dict[str, object]:
    task, batch = desk().batches.task(key), desk().batches.get(key)  # in this order, lest the last news be missed
    return {
        "key": key,
        "batch": batch,
        "task": task,
        "headline_of": _headline,
        "counts": Counter(outcome.status for outcome in batch.outcomes),
        "outcomes": sorted(batch.outcomes, key=lambda outcome: outcome.status == "ok")[:_MOST_ROWS_SHOWN],
        "has_index": bool(batch.out) and desk().store.path(f"{batch.out}/{INDEX}").exists(),
    }
