"""A follow-up's page as a reader meets it: on the screen, on paper, and among the files beside it."""

import io
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from emad.core.evidence import Finding
from emad.outputs.documents import documents
from emad.outputs.page import page as render
from emad.outputs.pdf import pdf
from emad.outputs.view_model import ReportView
from emad.pipeline.history import history_through
from emad.readers.tables.table_visits import read_visit
from emad.store.report_folder import read_report

NOW = "age=74 date=2025-03-04 mmse=22 csf_assay=elecsys2 csf_ptau181=27.5 plasma_ptau217=0.5 tau_pet=positive"


def visit(values):
    return read_visit(None, None, ["id=P-7", "sex=male", *values.split()])[0]


@pytest.fixture(scope="module")
def report(reporter, measured):
    prior = reporter.report(visit("age=70 date=2021-03-04 mmse=28 faq=0"), measured)
    volumes = measured.volumes | {"hippocampus_left": 0.74 * measured.volumes["hippocampus_left"]}
    return reporter.report(visit(NOW), replace(measured, volumes=volumes, edited=True), history_through(prior), ())


@pytest.fixture(scope="module")
def folder(report, measured, tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch") / "P-7" / "2025-03-04"
    folder.mkdir(parents=True)
    _, files = documents(report, (measured.scan.volume, measured.labels), with_pdf=True)
    html = files["report.html"].decode()
    for name, content in (files | {"report.html": html.encode()}).items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def page(browse, folder):
    return browse(folder / "report.html", webgl=False)


@pytest.fixture(scope="module")
def printout(page):
    """With the browser's defaults, which leave backgrounds out."""
    if not shutil.which("pdftotext"):
        pytest.skip("poppler is not on the PATH")
    return page.pdf(format="A4")


def poppler(*command, content):
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout


def sheets(printout):
    text = poppler("pdftotext", "-layout", "-", "-", content=printout).decode()
    return [[" ".join(line.split()) for line in sheet.splitlines() if line.strip()] for sheet in text.split("\f")[:-1]]


def test_the_headline_and_the_table_give_the_prior_date_and_what_changed(page):
    flow = page.locator(".flow")
    assert re.search(r"2021-03-04.*MMSE\s+28\s+22\s+-1.5 points a year", flow.inner_text(), re.DOTALL)
    assert "since the visit of 2021-03-04" in page.locator(".headline").inner_text()


def opened(browse, report, folder):
    (folder / "report.html").write_text(render(report, None), encoding="utf-8")
    return browse(folder / "report.html")


def test_four_visits_and_a_scan_leave_the_impression_and_key_findings_in_the_first_screen(
    browse, reporter, measured, tmp_path
):
    history, volumes = (), measured.volumes
    for year, mmse in enumerate((29, 27, 26)):
        values = f"age={70 + year} date={2021 + year}-03-04 mmse={mmse} faq={year} cdr=0"
        history = history_through(reporter.report(visit(values), None if year else measured, history, ()))
    shrunk = replace(measured, volumes=volumes | {"hippocampus_left": 0.74 * volumes["hippocampus_left"]})
    report = reporter.report(visit(f"{NOW} cdr=0.5 faq=5 csf_abeta42=600 amyloid_pet=negative"), shrunk, history, ())
    html = documents(report, (measured.scan.volume, measured.labels), with_pdf=False)[1]["report.html"].decode()
    (tmp_path / "report.html").write_text(html, encoding="utf-8")
    page = browse(tmp_path / "report.html", webgl=False)
    boxes = [page.locator(part).bounding_box() for part in (".headline", ".impression", ".finding >> nth=2")]
    assert report.diagnosis.conflicts and boxes == sorted(boxes, key=lambda box: box["y"])
    assert boxes[-1]["y"] + boxes[-1]["height"] < 768
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".flow, .clinical").evaluate_all(
        "all => all.every(each => each.scrollWidth <= each.clientWidth)"
    )


def test_what_is_urgent_comes_first_and_once_on_the_page_and_in_the_pdf(browse, reporter, tmp_path):
    treated = "age=72 date=2025-03-10 mmse=26 faq=3 microbleeds=1 anti_amyloid_treatment=yes"
    history = history_through(reporter.report(visit(treated)))
    report = reporter.report(visit("age=72 date=2025-06-10 mmse=19 faq=12 microbleeds=11"), None, history, ())
    urgent = [sentence.text for sentence in report.sentences if sentence.topic == "urgent"]
    page = opened(browse, report, tmp_path)
    assert re.match("Urgent: .*ARIA", page.locator("main").inner_text())
    assert urgent and page.locator(".urgent .sentence").all_inner_texts() == urgent
    assert page.locator(".sentence").count() == len(report.sentences)
    assert "(acute illness)" in page.locator(".flow").inner_text() and "--set" not in page.content()
    if shutil.which("pdftotext"):
        (sheet,) = sheets(pdf(report, None))
        text = " ".join(sheet)
        assert text.index("Urgent: ") < text.index(urgent[-1]) < text.index(ReportView(report).headline.stage)


def test_the_reasoning_is_folded_until_one_of_its_sentences_is_reached(browse, reporter, tmp_path):
    page = opened(browse, reporter.report(visit("age=75 mmse=22 cdr=1")), tmp_path)
    assert page.locator(".reasoning .sentence:visible").count() == 0
    page.locator(".staging .sentence").press("ArrowDown")
    assert page.locator(".reasoning .sentence.lit:focus").is_visible()


def test_a_value_from_a_table_names_its_cell(reporter, tmp_path):
    (tmp_path / "visits.csv").write_text("id,MMSE\na,22\n")
    report = reporter.report(read_visit(tmp_path / "visits.csv", None, ())[0])
    assert "<i>From</i> table row 2, column MMSE" in render(report, None)


@pytest.mark.parametrize("name", ["report-1", "report-1-charts"])
def test_a_report_of_an_earlier_release_shows_every_sentence_and_its_conflicts(browse, tmp_path, name):
    stored = read_report(Path(__file__).parents[1] / "data" / "stored" / name)
    conflict = Finding(severity="warning", message="The tests disagree.", about="conflict", evidence=("mmse",))
    stored = stored.model_copy(update={"findings": (conflict,)})
    page = opened(browse, stored, tmp_path)
    assert sorted(page.locator(".sentence").all_text_contents()) == sorted(each.text for each in stored.sentences)
    assert conflict.message in page.locator(".headline").inner_text()
    assert pdf(stored, None).startswith(b"%PDF")


def test_a_plot_over_time_is_captioned_in_its_axis_unit_and_stays_on_its_scale(page):
    mmse, volume = (page.locator(f'.plot[data-id="{name}_trend"]') for name in ("mmse", "hippocampus_left"))
    assert [text for text in mmse.locator("text").all_text_contents() if "-03" not in text] == ["0", "10", "20", "30"]
    assert re.match(r"[\d.]+ to [\d.]+ mL", volume.locator(".note").inner_text())


def test_a_region_lights_every_sentence_that_shows_its_mask(page, report):
    page.locator('.chip[data-evidence="hippocampus_left"]').click()
    lit = page.locator(".sentence").evaluate_all("all => all.map(each => each.classList.contains('lit'))")
    show_it = page.locator(".sentence").evaluate_all(
        "all => all.map(each => (each.click(), !document.querySelector('[data-region=hippocampus_left]').hidden))"
    )
    assert lit == show_it
    assert sum(lit) > sum("hippocampus_left" in sentence.evidence for sentence in report.sentences)


def test_a_scale_has_a_key_its_ends_and_a_borderline_zone_that_the_value_does_not_hide(page):
    assert page.locator(".clinical .swatches").inner_text().split() == ["normal", "borderline", "abnormal"]
    assert page.locator('.values [data-id="mmse"] text').all_text_contents() == ["0", "30", "23", "26"]
    gauge = page.locator('.values [data-id="csf_ptau181"] .gauge')
    amber = page.locator(".clinical .swatch polygon").nth(1).get_attribute("fill")
    zone, pointer = (
        each.bounding_box() for each in (gauge.locator(f"[fill='{amber}']"), gauge.locator("polygon").last)
    )
    assert zone["x"] < pointer["x"] + pointer["width"] / 2 < zone["x"] + zone["width"]
    assert pointer["y"] + pointer["height"] <= zone["y"] + 0.1


def test_the_drivers_say_which_way_each_pushed_and_name_only_what_the_model_read(reporter):
    report = reporter.report(visit("age=76 mmse=19 cdr=0.5 cdr_sb=4"))
    drivers = render(report, None).split("What drove the estimate")[1].split("</section>")[0]
    assert re.search(r"\(MMSE\)</th><td>\w+ly towards dementia rather than MCI, by \d+ percentage point", drivers)
    assert "CDR" not in drivers


def test_a_conflict_names_its_values_and_leads_to_them(browse, reporter, tmp_path):
    report = reporter.report(visit("age=75 moca=5 cdr=0"))
    page = opened(browse, report, tmp_path)
    page.locator(".summary button", has_text=re.compile(r"CDR \(0\).*MoCA.*\(5 points\)")).click()
    assert {card.get_attribute("data-id") for card in page.locator(".card:visible").all()} == {"cdr", "moca"}
    assert page.locator("header a:visible").count() == 0  # no PDF was written, and no index led here


def test_the_page_links_to_its_pdf_and_saves_it_under_the_visits_name(page, folder):
    assert page.get_by_text("Open PDF").evaluate("link => link.href") == (folder / "report.pdf").as_uri()
    with page.expect_download() as saved:
        page.get_by_text("Save PDF").click()
    assert saved.value.suggested_filename == "P-7 2025-03-04 emad report.pdf"
    assert saved.value.path().read_bytes() == (folder / "report.pdf").read_bytes()


def test_a_page_that_an_index_opened_links_back_to_it(browse, reporter, tmp_path):
    path = tmp_path / "P-7" / "2025-03-04" / "report.html"
    path.parent.mkdir(parents=True)
    path.write_text(render(reporter.report(visit(NOW)), None), encoding="utf-8")
    page = browse(path)
    page.evaluate("location.hash = 'index=2'")
    page.reload()
    assert page.get_by_role("link", name="All reports").evaluate("a => a.href") == (tmp_path / "index.html").as_uri()


def test_each_printed_sheet_names_the_person_and_strands_no_heading(page, printout):
    printed = sheets(printout)
    headings = page.locator("h2").evaluate_all("all => all.map(each => each.firstChild.data.trim().toLowerCase())")
    assert 2 <= len(printed) <= 4
    for number, (first, *_, last, foot) in enumerate(printed, 1):
        assert re.match("P-7 .*visit of 2025-03-04.*The mask was edited", first)
        assert foot == f"Page {number} of {len(printed)}"
        assert not last.lower().startswith(tuple(headings))


def test_on_paper_each_percentage_stands_beside_its_stage_and_advice_comes_last(printout, report):
    printed = sheets(printout)
    for stage, share in report.diagnosis.shares.items():
        assert any(line.startswith(f"{stage} {100 * share:.0f}%") for line in printed[0])
    text = " ".join(line for sheet in printed for line in sheet)
    assert text.index("Clinical values") < text.index("Supply plasma_assay")
    assert "Choose a sentence" not in text


def test_on_paper_the_bars_markers_and_brain_are_drawn(printout):
    first = np.asarray(Image.open(io.BytesIO(poppler("pdftoppm", "-r", "96", "-l", "1", "-", content=printout))))
    for colour, least_run in (((31, 90, 158), 80), ((179, 38, 30), 30)):  # the likelier stage's bar; T+
        is_colour = (np.abs(first.astype(int) - colour) < 3).all(2)
        assert np.lib.stride_tricks.sliding_window_view(is_colour, least_run, axis=1).all(2).sum() > 20
    assert poppler("pdfimages", "-list", "-", content=printout).count(b"jpeg") >= 6
