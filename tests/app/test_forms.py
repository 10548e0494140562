"""What a visit's form keeps and refuses, and how its patient is then found, through the app's routes."""

import datetime
import io
import zipfile
from dataclasses import replace

import pytest
from readers import dicom_builders as build

import emad
from emad.pipeline.reporter import Reporter
from emad.store.report_folder import read_report


@pytest.fixture
def app(open_app, tmp_path):
    """With two visits of a woman, of which the later one gave her sex, schooling and APOE."""
    app = open_app(tmp_path)
    app.new().write(id="a", date="2023-03-01", age=71, sex="female", education_years=9, apoe="ε3/ε4", mmse=22, cdr=0.5)
    app.new("a").write(date="2022-03-01", age=70, mmse=27)
    return app


@pytest.fixture
def study(measured, monkeypatch, tmp_path_factory):
    """A zipped DICOM series with these tags, which is measured as the template is."""

    def as_the_template(_, scan):
        shifted = replace(measured.scan.volume, voxels=measured.scan.volume.voxels + int(scan.subject.age or 0))
        return replace(measured, scan=replace(scan, volume=shifted))

    def zipped(**tags):
        folder, content = tmp_path_factory.mktemp("study"), io.BytesIO()
        build.write(folder, build.series(**tags))
        with zipfile.ZipFile(content, "w") as archive:
            for path in folder.rglob("*"):
                archive.write(path, path.name)
        return content.getvalue()

    monkeypatch.setattr(Reporter, "measure", as_the_template)
    return zipped


HERS = {"PatientName": "Quill^Ada", "PatientID": "11", "PatientSex": "F", "PatientAge": "071Y", "StudyDate": "20230220"}


def values(folder):
    return {item.id: item.value for item in read_report(folder).evidence}


def test_lasting_facts_hold_for_an_earlier_visit_and_outlast_the_one_that_gave_them(app, tmp_path):
    facts = {"sex": "female", "education_years": 9, "apoe": "ε3/ε4"}.items()
    assert values(tmp_path / "a/2022-03-01").items() >= facts
    app.change("a").delete()
    app.change("a/2022-03-01").write(mmse=26)
    assert values(tmp_path / "a/2022-03-01").items() >= facts and not (tmp_path / "a/report.json").exists()


def test_an_older_tab_erases_nothing(app, tmp_path):
    first, second, third = (app.change("a") for _ in range(3))
    first.save(mmse=20)
    assert "another tab" in second.save(cdr=1)["message"]
    first.write(mmse=20)
    assert "changed elsewhere" in third.save("/report", mmse=22, cdr=1)["message"]
    assert "changed elsewhere" in third.save("/delete")["message"]
    assert values(tmp_path / "a").items() >= {"mmse": 20, "cdr": 0.5}.items()


def test_a_draft_that_is_taken_up_later_undoes_no_change_since(app, tmp_path):
    app.change("a").save(mmse=20, cdr=0.5, education_years=9)
    app.change("a/2022-03-01").write(education_years=12)
    app.change("a").write()
    assert values(tmp_path / "a").items() >= {"mmse": 20, "education_years": 12}.items()


def test_a_sex_and_an_age_that_are_wrong_at_every_visit_take_one_correction(app, tmp_path):
    form = app.change("a")
    marks = form.save(sex="male", age=61)
    assert "does not fit the age of 70" in marks["problems"]["age"] and marks["offers_age_shift"]
    form.write(["shifts_ages"])
    assert values(tmp_path / "a/2022-03-01").items() >= {"sex": "male", "age": 60}.items()


@pytest.mark.parametrize(
    ("fields", "name", "words"),
    [
        ({"date": datetime.date.today() + datetime.timedelta(days=30)}, "date", "in the future"),
        ({"date": "2022-03-01"}, "date", "already has a visit"),
        ({"date": "2024-03-01", "age": 50}, "age", "does not fit"),
        ({"date": "2024-03-01", "sex": "male"}, "sex", "was female"),
    ],
    ids=["future", "same day", "age", "sex"],
)
def test_what_does_not_fit_is_said_beside_its_field(app, fields, name, words):
    assert words in app.new("a").save("/report", mmse=20, **fields)["problems"][name]


def test_a_search_finds_any_visits_date_and_stage(app):
    app.new().write(id="b", mmse=30, cdr=0)
    for words, found in (("2022-03", ["a"]), ("mci", ["a"]), ("amyloid", ["a", "b"]), ("2019", [])):
        page = app.client.get("/search", query_string={"search": words}).json["html"]
        assert [name for name in "ab" if f">{name}</a>" in page] == found


def test_an_id_is_renamed_with_its_reports_and_drafts_but_never_to_anothers(app, tmp_path):
    app.new().write(id="b", mmse=30)
    app.change("a/2022-03-01").save(mmse=28)
    assert app.change("a").save("/report", id="B")["problems"] == {"id": "A stored patient has this id."}
    assert app.change("a").write(id="c") == "c"
    app.change("c/2022-03-01").write()
    assert [read_report(tmp_path / "c" / name).id for name in (".", "2022-03-01")] == ["c", "c"]
    assert values(tmp_path / "c/2022-03-01")["mmse"] == 28 and not (tmp_path / "a").exists()


def test_a_scan_shows_whose_it_is_and_anothers_is_taken_only_on_the_users_word(app, study, tmp_path):
    form = app.change("a")
    assert "Quill Ada, id 11 : female, aged 71, scanned on 2023-02-20" in form.drop("t1.zip", study(**HERS))
    form.write()
    form = app.new("a")
    form.drop("t1.zip", study(**HERS | {"PatientName": "Other^Eve", "PatientID": "12", "PatientAge": "072Y"}))
    refused = form.save("/report", date="2024-03-01", age=72)
    assert "scan" in refused["problems"] and not (tmp_path / "a/2024-03-01").exists()
    late, whose, twice = refused["scan_doubts"]
    assert "12 months before" in late and "another patient" in whose and "scan of the visit of 2023-03-01" in twice
    assert read_report(tmp_path / form.write(["scan_is_confirmed"])).scan
    assert not any(b"Quill" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert "Download DICOM" not in app.words("/visit?folder=a")


def test_a_measured_scan_and_its_tick_outlast_a_pdf_and_a_restart(app, open_app, study, tmp_path):
    form = app.change("a")
    form.drop("t1.zip", study(**HERS))
    form.save(ticks=["keeps_dicom_source"])
    shown = form.drop("letter.pdf", b"%PDF-1.4")
    assert "the scan before it stays" in shown and "Measured" in shown and str(tmp_path) not in shown
    app = open_app(tmp_path)
    form = app.change("a")
    assert 'id="keeps_dicom_source" checked' in form.page
    form.write(["keeps_dicom_source"])
    assert read_report(tmp_path / "a").scan and "Download DICOM" in app.words("/visit?folder=a")


def test_a_report_without_an_id_is_shown_and_not_changed(open_app, tmp_path):
    emad.report(values={"mmse": 20}, out=tmp_path / "x")
    app = open_app(tmp_path)
    assert "No id x" in app.words("/") and "Change values" not in app.words("/visit?folder=x")
