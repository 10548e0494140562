"""report.html: what it shows, how its sentences lead to their evidence, and its viewer of slices."""

import base64
import gzip
import io
import re
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from emad.catalogue.structures import REGIONS
from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.core.volume import Grid, Volume
from emad.outputs.page import page as render
from emad.outputs.pdf import pdf
from emad.outputs.slices import Brain, region_stills
from emad.store.report_folder import read_report

HOSTILE = "</script><img src=x onerror=alert(1)>'\"{{ 7 * 7 }}"


def pixels(picture):
    content = base64.b64decode(picture.split(",")[1]) if isinstance(picture, str) else picture
    return np.array(Image.open(io.BytesIO(content)).convert("RGB")).astype(int)


def outline(picture):
    """Where the hippocampus's yellow lies, from 0 at the picture's top left to 1 at its bottom right."""
    red, green, blue = np.moveaxis(pixels(picture), 2, 0)
    return np.argwhere((red - blue > 120) & (green - blue > 80)) / red.shape


def shown(page, selector, attribute):
    return set(page.locator(f"{selector}:visible").evaluate_all(f"all => all.map(e => e.getAttribute('{attribute}'))"))


def embedded(html, name):
    content = re.search(f'id="viewer-{name}">(.*?)<', html)[1]
    return nib.Nifti1Image.from_bytes(gzip.decompress(base64.b64decode(content)))


@pytest.fixture(scope="module")
def stills(browse, lopsided_report):
    page = browse(lopsided_report / "report.html", webgl=False)
    page.wait_for_selector('.viewer[data-state="stills"]')
    page.locator(".reasoning summary").click()
    return page


@pytest.fixture(scope="module")
def live(browse, lopsided_report):
    page = browse(lopsided_report / "report.html")
    assert page.wait_for_selector(".viewer[data-state]").get_attribute("data-state") == "live"
    page.locator(".reasoning summary").click()
    return page


@pytest.fixture(scope="module")
def label_at_crosshair(live, lopsided_report):
    """By the viewer's millimetres, in the labels.nii.gz that the user gets."""
    labels = nib.load(lopsided_report / "labels.nii.gz")
    voxels = np.asarray(labels.dataobj)

    def found():
        place = live.evaluate("[...viewer.frac2mm(viewer.scene.crosshairPos, 0, true)]")
        return voxels[tuple(nib.affines.apply_affine(np.linalg.inv(labels.affine), place[:3]).round().astype(int))]

    return found


def test_each_sentence_shows_its_evidence_and_regions(stills, lopsided_report):
    report = read_report(lopsided_report)
    volumes = {item.id for item in report.evidence if item.labels}
    assert stills.locator(".sentence").count() == len(report.sentences)
    for sentence in report.sentences:
        stills.locator(".sentence", has_text=sentence.text).press("Enter")
        assert stills.locator(".sentence.lit").inner_text() == sentence.text
        assert shown(stills, ".card", "data-id") == shown(stills, ".reading .lit[data-id]", "data-id")
        assert shown(stills, ".card", "data-id") == set(sentence.evidence)
        assert shown(stills, "figure", "data-region") >= volumes.intersection(sentence.evidence)
    assert shown(stills, "figure", "data-region") == set()  # the last sentence is on confidence


def test_an_item_shows_its_rule_and_source_and_lights_the_sentences_that_cite_it(stills, lopsided_report):
    stills.locator('.values .item[data-evidence="mmse"]').click()
    card = stills.locator(".card:visible").inner_text()
    assert all(part in card for part in ("25 points", "≤ 23", "Reference")) and "--set" not in card
    citing = {sentence.text for sentence in read_report(lopsided_report).sentences if "mmse" in sentence.evidence}
    for selector in (".sentence.lit", "#cited-by button"):
        assert set(stills.locator(selector).all_inner_texts()) == citing


def test_n_names_only_the_hippocampus_that_is_small(stills):
    marker = stills.locator(".marker", has_text="Neurodegeneration positive")
    assert shown(marker, ".item", "data-evidence") == {"hippocampus_left"}


def test_head_size_is_one_number(stills):
    row = stills.locator(".volumes tr", has_text="Intracranial volume").inner_text()
    assert len(re.findall(r"\d{4}", row)) == 1


def test_the_entorhinal_cortex_has_no_row_and_can_still_be_found(stills):
    assert "ntorhinal" not in stills.locator(".measured").inner_text()
    stills.locator('.tag[data-id="entorhinal_cortex_left"]').click()
    assert shown(stills, "figure", "data-region") == {"entorhinal_cortex_left"}


def test_the_page_has_no_marks_counts_or_checksums_and_gives_the_confidence_once(stills, lopsided_report):
    text, made = stills.locator("body").inner_text(), read_report(lopsided_report).provenance
    assert [each for each in ("*", "rated value", made.model, made.segmenter, made.scan) if each in text] == []
    assert text.lower().count("confidence in the stage") == 1


def test_the_arrow_keys_step_through_the_sentences(stills):
    stills.locator(".sentence").first.press("ArrowDown")
    assert stills.locator(".sentence.lit").inner_text() == stills.locator(".sentence").nth(1).inner_text()


def test_the_first_screen_holds_the_answers_and_the_viewer(stills):
    stills.evaluate("scrollTo(0, 0)")
    summary = " ".join(stills.locator(".summary").all_inner_texts())
    expected = (
        "Mild cognitive impairment",
        "young onset",
        "A?",
        "N+",
        "Left hippocampus",
        "Checks passed",
        "n amyloid test",
    )
    assert [part for part in expected if part not in summary] == []
    for box in (stills.locator(selector).bounding_box() for selector in (".grounds", ".viewer")):
        assert box["y"] + box["height"] < 768


def test_a_tablet_needs_no_sideways_scrolling_and_keeps_the_viewer_in_sight(stills):
    for width, height in ((768, 1024), (1024, 768), (1366, 768)):
        stills.set_viewport_size({"width": width, "height": height})
        stills.locator(".sentence").last.click()
        box = stills.locator(".viewer").bounding_box()
        assert stills.evaluate("document.documentElement.scrollWidth") <= width
        assert box["y"] >= 0 and box["y"] + box["height"] <= height


def test_without_webgl_the_left_hippocampus_is_outlined_close_up_and_l_is_on_the_right(stills, lopsided_report):
    stills.locator('.chip[data-evidence="hippocampus_left"]').click()
    assert shown(stills, "figure", "data-region") == {"hippocampus_left"}
    assert "hippocamp" in stills.locator(".reasoning .lit").first.inner_text()
    views = stills.locator("figure:visible .slice").all()
    for view in views[:2]:
        assert view.get_by_text("L").bounding_box()["x"] > view.get_by_text("R").bounding_box()["x"]
    assert np.ptp(outline(views[2].locator("img").get_attribute("src"))[:, 1]) > 0.25
    html = (lopsided_report / "report.html").read_text(encoding="utf-8")
    image, labels = (
        Volume(np.asarray(each.dataobj), each.affine) for each in (embedded(html, n) for n in ("image", "labels"))
    )
    brain = Brain(image, labels, resampled=False)
    place = brain.place((17,))
    assert np.array_equal(
        pixels(views[0].locator("img").get_attribute("src")), pixels(region_stills(brain, (17,), place)["Coronal"])
    )
    whole = region_stills(brain, (17,), replace(brain.place((1, 40)), point=place.point))
    assert min(outline(whole[plane])[:, 1].mean() for plane in ("Coronal", "Axial")) > 0.55


def test_the_viewer_goes_to_each_region(live, label_at_crosshair):
    for name, label in (("amygdala_right", 54), ("lateral_ventricle_left", 4)):
        live.locator(f'.chip[data-evidence="{name}"]').dispatch_event("click")
        assert label_at_crosshair() == label
    live.locator('.reasoning .sentence[data-evidence~="hippocampus_left"]').first.press("Enter")
    assert label_at_crosshair() == 17
    assert shown(live, "figure", "data-region") == set()


def test_a_sentence_on_the_cortex_lights_its_lobes_and_a_name_on_the_map_lights_one(live, label_at_crosshair):
    live.locator('.reasoning .sentence[data-evidence~="parietal_cortex_right"]').first.press("Enter")
    assert "parietal_cortex_right" in shown(live, ".chip.shown", "data-evidence") & shown(live, ".tag.lit", "data-id")
    live.locator('.tag[data-id="parietal_cortex_right"]').click()
    assert label_at_crosshair() in REGIONS["parietal_cortex_right"]
    drawn = live.evaluate("viewer.drawBitmap.reduce((count, number) => count + (number > 0), 0)")
    voxel_ml = live.evaluate("viewer.back.pixDimsRAS.slice(1, 4).reduce((a, b) => a * b) / 1000")
    stated = live.locator('.volumes [data-id="parietal_cortex_right"] .item').inner_text()
    assert drawn * voxel_ml == pytest.approx(float(stated.removesuffix(" mL")), abs=0.01)


def test_the_viewer_shows_the_left_mask_on_the_side_marked_l_and_a_click_on_it_chooses_it(live, label_at_crosshair):
    live.locator('.chip[data-evidence="hippocampus_left"]').click()
    live.locator("#zoom").uncheck()
    coronal = live.locator(".live .slice").first
    box = coronal.bounding_box()
    down, across = outline(live.screenshot(clip=box)).mean(0)
    assert across > 0.6
    assert coronal.get_by_text("L").bounding_box()["x"] > coronal.get_by_text("R").bounding_box()["x"]

    live.mouse.click(box["x"] + (1 - across) * box["width"], box["y"] + down * box["height"])
    assert label_at_crosshair() == 53
    assert shown(live, ".card", "data-id") == {"hippocampus_right"}
    assert live.locator(".slice:focus").get_attribute("aria-label") == "Coronal slice"
    live.locator("#zoom").check()
    assert outline(live.screenshot(clip=box)).mean(0) == pytest.approx(0.5, abs=0.15)
    live.locator("#show-mask").uncheck()
    assert len(outline(live.screenshot(clip=box))) == 0


def crosshair(page):
    return np.array(page.evaluate("[...viewer.frac2vox(viewer.scene.crosshairPos)]"))


def test_the_wheel_moves_through_the_slices_under_it_and_nothing_else(live):
    live.locator('.chip[data-evidence="hippocampus_left"]').dispatch_event("click")
    view = "[...viewer.scene.pan2Dxyzmm, scrollY]"
    for pane, step in zip(live.locator(".live .slice").all(), ((0, -1, 0), (0, 0, -1), (-1, 0, 0)), strict=True):
        box = pane.bounding_box()
        live.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        start, framing, number = crosshair(live), live.evaluate(view), int(pane.get_attribute("aria-valuenow"))
        live.mouse.wheel(0, 120)
        pane.get_by_text(f"{number - 1} /").wait_for()
        assert tuple(crosshair(live) - start) == step
        assert live.evaluate(view) == framing


def test_one_tab_leads_from_a_sentence_to_the_viewer_where_the_arrow_keys_move_through_slices(live):
    live.locator(".sentence").first.press("Enter")
    start = crosshair(live)
    for key in ("Tab", "ArrowUp", "ArrowRight", "Tab", "ArrowDown"):  # coronal, then axial
        live.keyboard.press(key)
    assert tuple(crosshair(live) - start) == (0, 2, -1)
    for _ in range(2):
        live.keyboard.press("Shift+Tab")
    assert live.locator(".sentence:focus").inner_text() == live.locator(".sentence").first.inner_text()


def test_the_viewer_outlines_only_the_chosen_region(live):
    live.locator('.chip[data-evidence="amygdala_right"]').click()
    pictures = []
    for on in (False, True):
        live.locator("#show-mask").set_checked(on)
        pictures.append(pixels(live.screenshot(clip=live.locator(".live .slice").last.bounding_box())))
    reddened = (pictures[1] - pictures[0])[..., 0]  # the amygdala is pink, so no pixel loses red
    assert reddened.max() > 50 and reddened.min() > -5


def test_a_users_text_stays_text(stills, browse, reporter, tmp_path):
    assert "<script>alert(1)</script>" in stills.locator("header").inner_text()
    visit = Visit(id=HOSTILE, mmse=20, plasma_assay=HOSTILE, origins={"plasma_assay": HOSTILE})
    report = reporter.report(visit, None, (), [Finding(severity="warning", message=HOSTILE)])
    (tmp_path / "report.html").write_text(render(report, None), encoding="utf-8")
    page = browse(tmp_path / "report.html")
    page.locator('.values .item[data-evidence="plasma_assay"]').click()
    for selector, count in (("h1", 1), (".warnings", 1), (".card:visible", 2)):
        assert page.locator(selector).inner_text().count(HOSTILE) == count
    assert page.locator("img").count() == 0


def test_the_embedded_mask_is_the_one_measured(lopsided_report):
    html = (lopsided_report / "report.html").read_text(encoding="utf-8")
    inside, written = embedded(html, "labels"), nib.load(lopsided_report / "labels.nii.gz")
    placed = Volume(np.asarray(inside.dataobj), inside.affine).resampled(
        Grid(written.shape, written.affine), nearest=True
    )
    assert np.array_equal(placed.voxels, written.dataobj)


def test_nothing_outside_the_skull_is_shown_whatever_the_axis_order(measured):
    like = np.array([[0, 0, -1, 0], [1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
    face = Volume(np.where(measured.labels.voxels > 0, measured.scan.volume.voxels, 1e4), measured.labels.affine)
    brain = Brain.of(face.reoriented(like), measured.labels.reoriented(like))
    assert not brain.image.voxels[brain.labels.voxels == 0].any()
    pictures = region_stills(brain, (53,), replace(brain.place((1, 40)), point=brain.place((53,)).point))
    assert outline(pictures["Coronal"])[:, 1].mean() < 0.45 and outline(pictures["Axial"])[:, 1].mean() < 0.45
    assert pixels(pictures["Coronal"])[:60, :60].max() < 5


def test_a_large_noisy_head_at_high_resolution_stays_under_8_mb(measured, lopsided_report):
    grown = np.diag([1.14, 1.14, 1.14, 1]) @ measured.labels.affine  # to the largest head that is measured
    labels = Volume(measured.labels.voxels, grown)
    labels = labels.resampled(Grid((230, 272, 220), grown @ np.diag([0.85, 0.85, 0.85, 1])), nearest=True)
    noise = np.random.default_rng(0).random(labels.voxels.shape, np.float32)
    report, brain = read_report(lopsided_report), Brain.of(Volume(noise, labels.affine), labels)
    html = render(report, brain, pdf(report, brain))
    assert len(html.encode()) < 8e6 and "resampled to 1 mm" in html
    image, mask = (np.asarray(embedded(html, name).dataobj) for name in ("image", "labels"))
    assert np.count_nonzero(mask) > 2.1e6 and not image[mask == 0].any()


def test_an_undetermined_case_shows_no_estimate(reporter):
    report = reporter.report(Visit(age=75, mmse=18, cdr=0))
    assert report.diagnosis.probabilities and report.diagnosis.drivers
    html = render(report, None)
    assert "estimate" not in html and 'class="share' not in html
    assert html.split("Key findings")[0].count("the global CDR (0) and the MMSE (18 points)") == 1


def test_a_page_without_a_scan_has_the_drivers_and_no_viewer(reporter):
    report = reporter.report(Visit(age=75, mmse=24))
    pages = [
        render(report.model_copy(update={"diagnosis": report.diagnosis.model_copy(update={"plausible": each})}), None)
        for each in (("CN", "MCI"), None)
    ]
    assert "not calibrated" not in pages[0] and "not calibrated" in pages[1]
    assert re.search(r"Cognitive tests \(MMSE\)</th><td>\w+ly towards MCI or dementia rather than normal", pages[0])
    assert "niivue" not in pages[0].lower() and len(pages[0]) < 100_000
