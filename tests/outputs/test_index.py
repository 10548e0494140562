"""A batch's index.html in the browser: its filters, sorting, thumbnails, layout and links."""

import csv
import shutil

import pytest
from clinical.builders import whole_brain

from emad.clinical.atrophy import atrophy_pattern
from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.outputs.files import PAGE, PDF, THUMBNAIL, folder_name
from emad.outputs.index import index as index_page
from emad.outputs.outcome import Outcome, summary_bytes
from emad.store.report_folder import read_report

SCANNED = "<script>alert(1)</script>"
REFUSED = "x' onclick='alert(1)"
ON_THE_TABLE = Finding(severity="warning", about="input", message="The table's column <mocca> was ignored.")
ON_ONE_ROW = Finding(severity="warning", about="input", message="Supply csf_assay.")
LAPTOP, TABLET, PHONE = 1280, 820, 390


def stored(out, report, folder=None):
    folder = folder or folder_name(report.id)
    (out / folder).mkdir(parents=True, exist_ok=True)
    (out / folder / "report.json").write_text(report.model_dump_json(), encoding="utf-8")
    return Outcome.of(report, folder)


@pytest.fixture(scope="module")
def index(browse, reporter, lopsided_report, tmp_path_factory):
    out = tmp_path_factory.mktemp("index")
    shutil.copytree(lopsided_report, out / folder_name(SCANNED))
    visits = [Visit(id="10", mmse=30, cdr=0), Visit(id="9", mmse=17, cdr=1, amyloid_pet_centiloid=80)]
    reports = [read_report(lopsided_report), *(reporter.report(visit) for visit in visits)]
    (out / "index.html").write_text(
        index_page([*(stored(out, each) for each in reports), Outcome(REFUSED, "refused", "<b>mmse</b> is 45")]),
        encoding="utf-8",
    )
    return browse(out / "index.html")


@pytest.fixture(scope="module")
def clinic_folder(lopsided_report, tmp_path_factory):
    """Thirty people with scans and PDFs. p7 has posterior atrophy, and a later visit without a scan."""
    out, report, outcomes = tmp_path_factory.mktemp("clinic"), read_report(lopsided_report), []
    provenance = report.provenance.model_copy(update={"files": {PDF: "", THUMBNAIL: ""}})
    posterior = atrophy_pattern({item.id: item for item in whole_brain({"parietal_cortex_left": "abnormal"})})
    for number in range(30):
        findings = {0: (), 1: (ON_THE_TABLE, ON_ONE_ROW)}.get(number, (ON_THE_TABLE,))
        fields = {"id": f"p{number}", "findings": findings, "provenance": provenance, "atrophy_pattern": None}
        person = report.model_copy(update=fields)
        outcomes.append(stored(out, person.model_copy(update={"atrophy_pattern": posterior if number == 7 else None})))
        shutil.copy(lopsided_report / THUMBNAIL, out / person.id)
        (out / person.id / PAGE).write_text('<a href="../index.html">All reports</a>')
        if number == 7:
            later = person.model_copy(
                update={
                    "date": report.date.replace(year=2025),
                    "scan": None,
                    "provenance": provenance.model_copy(update={"files": {PDF: ""}}),
                }
            )
            outcomes.append(stored(out, later, "p7/2025-03-01"))
    (out / "index.html").write_text(index_page(outcomes), encoding="utf-8")
    (out / "summary.csv").write_bytes(summary_bytes(outcomes))
    return out


@pytest.fixture
def clinic(browse, clinic_folder):
    page = browse(clinic_folder / "index.html", leads_to=[clinic_folder / "p11" / PAGE])
    page.set_viewport_size({"width": LAPTOP, "height": 720})
    yield page
    page.close()


def listed(index):
    return [
        row[0]
        for row in index.locator("tbody tr:visible").evaluate_all(
            "rows => rows.map(row => JSON.parse(row.dataset.order))"
        )
    ]


@pytest.mark.parametrize(
    ("name", "choice", "ids"),
    [
        ("quality", "Checks passed", [SCANNED]),
        ("quality", "No report", [REFUSED]),
        ("stage", "CN", ["10"]),
        ("finding", "Amyloid positive", ["9"]),
        ("finding", "Abnormal: Left hippocampus", [SCANNED]),
    ],
)
def test_each_filter_leaves_its_cases(index, name, choice, ids):
    index.select_option(f'[data-filter="{name}"]', choice)
    assert (listed(index), index.inner_text("#count")) == (ids, "1 of 4")
    index.select_option(f'[data-filter="{name}"]', "")


def test_columns_sort_what_needs_attention_first_and_then_last(index):
    index.get_by_role("button", name="Stage").click()
    assert listed(index) == ["9", SCANNED, "10", REFUSED]
    index.get_by_role("button", name="Stage").press("Enter")
    assert listed(index) == [REFUSED, "10", SCANNED, "9"]
    index.get_by_role("button", name="Scan quality").click()
    assert listed(index)[:2] == [REFUSED, SCANNED]
    index.get_by_role("button", name="Id").click()
    assert listed(index).index("9") < listed(index).index("10")


def test_a_scan_has_a_thumbnail_and_users_text_stays_text(index):
    assert index.locator("img").evaluate_all("all => all.map(image => image.naturalWidth / image.naturalHeight)") == [4]
    assert all(text in index.inner_text("tbody") for text in (SCANNED, REFUSED, "<b>mmse</b> is 45"))
    index.fill("#search", "SCRIPT")
    assert listed(index) == [SCANNED]
    index.fill("#search", "")


def row_of(page, person):
    return page.locator("tbody tr").filter(has=page.get_by_role("link", name=person, exact=True))


@pytest.mark.parametrize("way_back", ["Back", "link"])
def test_it_is_as_it_was_left_after_a_report(clinic, way_back):
    def view():
        controls = [clinic.input_value(each) for each in ("#search", '[data-filter="stage"]')]
        enlarged = clinic.locator(".enlarged th > a:first-child").all_inner_texts()
        return controls, listed(clinic), enlarged, clinic.inner_text("[aria-sort]"), clinic.evaluate("scrollY")

    clinic.fill("#search", "1")
    clinic.select_option('[data-filter="stage"]', "MCI")
    clinic.get_by_role("button", name="Id").first.dblclick()
    row_of(clinic, "p12").locator(".picture button").click()
    link = clinic.get_by_role("link", name="p11", exact=True)
    link.scroll_into_view_if_needed()
    left = view()
    assert left[1][:2] == ["p21", "p19"] and left[2] == ["p12"] and left[4] > 300
    link.click()
    clinic.wait_for_url("**/p11/report.html#index=1")
    if way_back == "Back":
        clinic.go_back()
    else:
        clinic.get_by_role("link", name="All reports").click()
    clinic.wait_for_url("**/index.html")
    assert view() == left and clinic.evaluate("document.activeElement.text") == "p11"


@pytest.mark.parametrize(("width", "least"), [(LAPTOP, 290), (TABLET, 360), (PHONE, 360)])
def test_outlines_are_enlarged_in_place_with_their_key(clinic, width, least):
    clinic.set_viewport_size({"width": width, "height": 720})
    row = row_of(clinic, "p2")
    row.locator(".picture button").press("Enter")
    slices = row.locator("img").evaluate_all(
        "all => all.map(image => [image.width, image.height, getComputedStyle(image).objectPosition])"
    )
    assert all(across == down >= least for across, down, _ in slices)
    assert [round(float(position.partition("%")[0])) for *_, position in slices] == [0, 33, 67, 100]
    assert row.locator(".key span").all_inner_texts() == [
        "Hippocampus",
        "Amygdala",
        "Temporal horn",
        "Lateral ventricle",
    ]
    clinic.get_by_role("button", name="Enlarge all").click()
    assert clinic.locator("img").count() == 4 * 30
    clinic.get_by_role("button", name="Shrink all").click()
    assert clinic.locator("img").count() == 30 and clinic.locator(".key").count() == 0


@pytest.mark.parametrize(("width", "least"), [(LAPTOP, 90), (TABLET, 90), (PHONE, 240)])
def test_every_column_can_be_read_at_any_width(clinic, width, least):
    clinic.set_viewport_size({"width": width, "height": 720})
    cells = row_of(clinic, "p7").locator("th, td:not(.markers)")
    assert min(cells.evaluate_all("all => all.map(cell => cell.offsetWidth)")) >= least
    assert clinic.evaluate("document.documentElement.scrollWidth") <= width


def test_a_filter_with_no_match_can_be_cleared(clinic):
    clear = clinic.get_by_role("button", name="Clear the search and filters")
    assert not clear.is_visible()
    clinic.fill("#search", "p0")
    clinic.get_by_label("Show only these 29 people").check()
    assert listed(clinic) == []
    clear.click()
    assert len(listed(clinic)) == 30 and not clear.is_visible()


def test_a_warning_that_people_share_is_said_once(clinic):
    assert clinic.inner_text("body").count(ON_THE_TABLE.message) == 1
    assert ON_THE_TABLE.message not in clinic.inner_text("tbody")
    assert ON_ONE_ROW.message in row_of(clinic, "p1").inner_text()


def test_the_pattern_and_quality_are_those_of_the_latest_scan(clinic, clinic_folder):
    clinic.select_option('[data-filter="finding"]', "Atrophy: posterior")
    assert listed(clinic) == ["p7"]
    assert "Atrophy: posterior (scan of 2024-03-01)" in row_of(clinic, "p7").inner_text()
    assert row_of(clinic, "p7").locator(".quality").inner_text() == "Checks passed"
    with (clinic_folder / "summary.csv").open(encoding="utf-8-sig") as file:
        patterns = [(row["id"], row["atrophy_pattern"]) for row in csv.DictReader(file) if row["atrophy_pattern"]]
    assert patterns == [("p7", "posterior")]


def test_links_lead_to_each_visit_and_tell_it_the_way_back(clinic):
    assert row_of(clinic, "p7").locator("a").evaluate_all("all => all.map(link => link.getAttribute('href'))") == [
        "./p7/2025-03-01/report.html#index=2",
        "./p7/2025-03-01/report.pdf",
        "./p7/report.html#index=1",
    ]
