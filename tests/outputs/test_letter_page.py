"""The page of a checked letter, which `emad check --html` writes."""

import re
import shutil

import pytest
from typer.testing import CliRunner

import emad
from emad.cli.main import app
from emad.store.report_folder import read_report

MARKUP = "</article><img src=x onerror=alert(1)>{{ 7 * 7 }}"
LETTER = f"""Dear Dr B,

Thank you for referring this 62-year-old man. His MMSE today
was 21/30. The left hippocampus is atrophic. His MoCA was 19/30.

{MARKUP}

I will see him again in six months.
"""


@pytest.fixture(scope="module")
def letter(tmp_path_factory):
    path = tmp_path_factory.mktemp("letter") / "letter.txt"
    path.write_text(LETTER, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def page(browse, letter, lopsided_report):
    html = letter.with_suffix(".html")
    result = CliRunner().invoke(app, ["check", str(letter), "--report", str(lopsided_report), "--html", str(html)])
    assert result.exit_code == 1, result.output
    return browse(html)


def shown(page, selector, attribute):
    return page.locator(f"{selector}:visible").evaluate_all(f"all => all.map(e => e.getAttribute('{attribute}'))")


def stills(html, region):
    return re.findall(r"base64,([^\"]+)", re.search(f'data-region="{region}".*?</figure>', html, re.DOTALL)[0])


def test_the_letter_is_shown_whole_and_as_text(page):
    assert page.locator("article").text_content().strip() == LETTER.strip()
    assert page.locator("article img").count() == 0


def test_a_verdict_is_marked_by_more_than_colour(page):
    look = "e => [getComputedStyle(e).textDecoration.split(' rgb')[0], getComputedStyle(e, '::after').content]"
    verdicts = ("supported", "contradicted", "unverifiable", "not_checked")
    looks = [page.locator(f".sentence.{verdict}").first.evaluate(look) for verdict in verdicts]
    assert [len(set(each)) for each in zip(*looks, strict=True)] == [4, 4]


def test_choosing_a_sentence_shows_its_reason_evidence_and_anatomy(page):
    page.locator(".sentence", has_text="hippocampus").press("Enter")
    assert "Supported" in page.locator(".reason:visible").inner_text()
    assert shown(page, "figure", "data-region") == ["hippocampus_left"]
    assert page.locator("figure:visible img").evaluate_all("all => all.map(e => e.naturalWidth > 0)") == [True] * 3

    page.locator("#contradicted button").click()
    assert re.search("Contradicted.*21.*25", page.locator(".reason:visible").inner_text(), re.DOTALL)
    assert (shown(page, ".card", "data-id"), shown(page, "figure", "data-region")) == (["mmse"], [])


def test_what_the_letter_leaves_out_leads_to_its_evidence(page):
    assert "hippocampus_left" not in shown(page, "#omitted button", "data-evidence")
    page.locator('#omitted [data-evidence="cdr"]').click()
    assert shown(page, ".card", "data-id") == ["cdr"]
    assert page.locator(".reason:visible").count() == 0


def test_slices_come_only_from_the_reports_own_page(letter, lopsided_report, tmp_path):
    def written(report):
        emad.check(letter, report, html=tmp_path / "out.html")
        return (tmp_path / "out.html").read_text(encoding="utf-8")

    folder = shutil.copytree(lopsided_report, tmp_path / "report")
    own_page = (folder / "report.html").read_text(encoding="utf-8")
    assert stills(written(folder), "hippocampus_left") == stills(own_page, "hippocampus_left")

    (folder / "report.html").write_text(own_page + "another", encoding="utf-8")
    for report in (folder, read_report(folder)):
        html = written(report)
        assert "image/jpeg" not in html
        assert "No slices are shown" in html


def test_a_report_without_a_scan_has_no_viewer(browse, letter, tmp_path):
    report = emad.report(values={"age": 62, "sex": "male", "mmse": 25}, out=tmp_path / "report")
    emad.check(letter, report, html=tmp_path / "out.html")
    page = browse(tmp_path / "out.html")
    assert page.locator(".viewer, #no-slices").count() == 0
    assert shown(page, ".card", "data-id") == ["mmse"]


@pytest.mark.parametrize("name", ["letter.txt", "report.html", "mine.html"])
def test_no_other_file_is_replaced(letter, lopsided_report, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(emad.EmadError, match=name):
        emad.check(letter, lopsided_report, html=tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"
