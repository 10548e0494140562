"""A run that is killed, is interrupted or meets another run leaves its folders consistent.

A forked run is killed with SIGKILL before each of its changes to the disk in turn.
"""

import csv
import itertools
import json
import os
import re
import shutil
import signal
import sys

import nibabel as nib
import numpy as np
import pytest

import emad
from emad.core.checksum import checksum
from emad.core.errors import ReportError
from emad.outputs.files import LABELS, PAGE
from emad.readers.tables.typed_values import read_form
from emad.store.changes import Edit
from emad.store.clinic import Clinic
from emad.store.measurements import StoredMeasurement
from emad.store.person import Person
from emad.store.rendering import ReportRenderer
from emad.store.report_folder import FILES, mask_is_edited, read_report
from emad.store.transaction import locked
from emad.store.update import commit, prepare_change

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir"}


def was_killed(work, step):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    steps = itertools.count()

    def watch(event, details):
        if (event in CHANGES or (event == "open" and details[2] & os.O_CREAT)) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(watch)
        work()
        os._exit(0)
    finally:
        os._exit(1)


def each_kill(before, folder, work):
    """Yields after each killed run, which starts from a copy of `before`."""
    for step in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(before, folder)
        if not was_killed(work, step):
            assert step > 5
            return
        yield


def assert_files_belong_to_the_json(folder):
    listed = read_report(folder).provenance.files
    for name in set(FILES) - {"report.json"}:
        assert not (folder / name).exists() or checksum((folder / name).read_bytes()) == listed.get(name), name


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(autouse=True)
def computed_once(model_loaded_once, monkeypatch):
    """So that the forks run no network."""
    computed, compute = {}, ReportRenderer._computed

    def once(writer, mask):
        key = (writer._inputs(mask), frozenset(writer._formats))
        computed[key] = computed.get(key) or compute(writer, mask)
        return computed[key]

    monkeypatch.setattr(ReportRenderer, "_computed", once)


@pytest.mark.parametrize("mask", ["none", "emad's", "edited"])
def test_a_killed_report_leaves_only_files_of_its_json_and_the_users_mask(lopsided_report, tmp_path, mask, monkeypatch):
    before, folder, scan = tmp_path / "before", tmp_path / "run" / "a", lopsided_report / "measurement.npz"
    kept = StoredMeasurement.read(scan)
    monkeypatch.setattr(StoredMeasurement, "read", lambda _: kept)
    before.mkdir()
    if mask != "none":
        emad.report(scan, id="a", values={"mmse": 25}, formats="pdf", out=before / "a")
    if mask == "edited":
        image = nib.load(before / "a" / LABELS)
        voxels = np.asarray(image.dataobj)
        voxels[tuple(np.argwhere(voxels == 17)[:100].T)] = 1
        nib.save(
            nib.Nifti1Image(voxels, image.affine),
            before / "a" / LABELS,
        )
        edited = (before / "a" / LABELS).read_bytes()

    def write():
        emad.report(scan, id="a", values={"mmse": 20}, labels=folder / LABELS if mask == "edited" else None, out=folder)

    shutil.copytree(before, folder.parent)
    write()
    unbroken = contents(folder.parent)
    for _ in each_kill(before, folder.parent, write):
        if mask == "edited":
            assert (folder / LABELS).read_bytes() == edited
        elif folder.exists():
            assert_files_belong_to_the_json(folder)
            assert not mask_is_edited(folder, read_report(folder))
            assert mask != "none" or (folder / PAGE).exists()
        write()
        assert contents(folder.parent) == unbroken


@pytest.mark.parametrize("fields", [{"date": "2023-01-10"}, {"id": "b"}], ids=str)
def test_a_killed_correction_is_made_whole_or_not_at_all(reporter, tmp_path, fields):
    before, out = tmp_path / "before", tmp_path / "out"
    (tmp_path / "visits.csv").write_text("id,date,mmse\na,2020-01-10,28\na,2022-01-10,25\na,2024-01-10,20\n")
    emad.batch(tmp_path / "visits.csv", out=before)

    def correct():
        visit = read_form({"id": "a", "date": "2020-01-10", "mmse": "28"} | fields, {}).visit
        person = Person.open(out / "a")
        commit(prepare_change(person, Edit(visit, key=1).applied_to(person.record), reporter))

    def stored():
        (listed,) = Clinic(out).people()
        return {name: content for name, content in contents(out).items() if ".emad-" not in name}, listed.home

    shutil.copytree(before, out)
    either = [stored()]
    correct()
    either.append(stored())
    assert {either.index(stored()) for _ in each_kill(before, out, correct)} == {0, 1}


@pytest.fixture
def quick_batch(tmp_path):
    def run(rows, out):
        (tmp_path / "visits.csv").write_text("id,mmse,cdr\n" + rows)
        return emad.batch(tmp_path / "visits.csv", out=out)

    return run


def stages_shown(out):
    """By summary.csv, and by index.html."""
    with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        table = {row["id"]: row["stage"] for row in csv.DictReader(file) if row["stage"]}
    rows = re.findall(r"data-tags='(.*?)' data-order='(.*?)'", (out / "index.html").read_text(encoding="utf-8"))
    index = {json.loads(order)[0]: json.loads(tags)["stage"][0] for tags, order in rows}
    assert index
    return table, {person: stage for person, stage in index.items() if stage != "No report"}


def test_a_killed_batch_contradicts_no_report_loses_no_note_and_resumes(quick_batch, tmp_path):
    before, unbroken, out = (tmp_path / name for name in ("before", "unbroken", "out"))
    rows = "same,30,0\nworse,17,1\nnew,25,0.5\n"
    quick_batch("same,30,0\nworse,30,0\n", before)
    header, first, second = (before / "summary.csv").read_bytes().splitlines()
    (before / "summary.csv").write_bytes(b"\r\n".join([header + b",review", first, second + b",call back"]))
    quick_batch(rows, shutil.copytree(before, unbroken))

    for _ in each_kill(before, out, lambda: quick_batch(rows, out)):
        for shown in stages_shown(out):
            assert shown == {person: read_report(out / person).diagnosis.stage for person in shown}
            assert "same" in shown
        for folder in out.glob("[!.]*/"):
            assert_files_belong_to_the_json(folder)
        assert b"call back" in (out / "summary.csv").read_bytes()
        quick_batch(rows, out)
        assert contents(out) == contents(unbroken)


def test_after_ctrl_c_the_summary_shows_what_was_finished(quick_batch, tmp_path, monkeypatch):
    quick_batch("a,30,0\nb,30,0\n", tmp_path / "out")
    written = ReportRenderer.render

    def interrupted(writer):
        if writer.record.id == "b":
            raise KeyboardInterrupt  # as Ctrl-C does; a job in the background ignores the signal itself
        return written(writer)

    monkeypatch.setattr(ReportRenderer, "render", interrupted)
    with pytest.raises(KeyboardInterrupt):
        quick_batch("a,17,1\nb,17,1\n", tmp_path / "out")
    assert stages_shown(tmp_path / "out") == ({"a": "Dementia"},) * 2


def test_a_page_of_another_report_is_written_again(quick_batch, tmp_path):
    quick_batch("a,30,0\n", tmp_path / "out")
    (tmp_path / "out" / "a" / PAGE).write_text("an older page")
    quick_batch("a,30,0\n", tmp_path / "out")
    assert_files_belong_to_the_json(tmp_path / "out" / "a")


def test_a_folder_that_another_run_is_writing_is_refused(quick_batch, tmp_path):
    quick_batch("a,30,0\n", tmp_path / "out")
    before = contents(tmp_path / "out")
    for held, run in [
        ("out", lambda: quick_batch("b,17,1\n", tmp_path / "out")),
        ("out", lambda: emad.report(id="a", values={"mmse": 20}, out=tmp_path / "out" / "a")),
        ("new", lambda: emad.report(id="a", values={"mmse": 20}, out=tmp_path / "new")),
    ]:
        with locked(tmp_path / held), pytest.raises(ReportError, match="Another run of emad is writing"):
            run()
    assert contents(tmp_path / "out") == before and not (tmp_path / "new").exists()


def test_a_report_that_appeared_since_the_run_began_is_kept(reporter, tmp_path):
    person, edit = Person.of(tmp_path / "out", "b"), Edit(read_form({"id": "b", "mmse": "9"}, {}).visit)
    late = prepare_change(person, edit.applied_to(person.record), reporter)
    first = emad.report(id="a", values={"mmse": 20}, out=tmp_path / "out")
    with pytest.raises(ReportError, match="its work is kept"):
        commit(late)
    assert read_report(tmp_path / "out") == first
