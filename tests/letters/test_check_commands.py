"""The commands `emad check` and `emad evaluate check`, and the ranking scores that the second prints."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from letters.patient import VISITS

import emad
from emad.cli.main import main
from emad.core.report import Diagnosis, Provenance, Report
from emad.evaluation.clinical.labelled_letters import read_cases
from emad.evaluation.ranking import bm25_ranking, chance_scores, ranking_scores

TUNING = Path(__file__).parents[1] / "data" / "prose_tuning.json"
CASE = read_cases(TUNING)[0]


@pytest.fixture
def folder(tmp_path):
    case = CASE.assessment
    diagnosis = Diagnosis(
        stage=case.stage,
        probabilities=None,
        allowed=case.staging.allowed,
        provisional=False,
        confidence=case.confidence,
        criteria=case.framework,
        cause=case.cause.name,
    )
    empty = {"sentences": (), "findings": (), "provenance": Provenance(emad="0", model="0")}
    report = Report(diagnosis=diagnosis, biomarkers=case.biomarkers, evidence=CASE.evidence, **empty)
    (tmp_path / "report.json").write_text(report.model_dump_json(), encoding="utf-8")
    return tmp_path


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr("sys.argv", ["emad", *map(str, words)])
        monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr()

    return run


def letter(folder, text):
    (folder / "letter.txt").write_text(text, encoding="utf-8")
    return folder / "letter.txt"


def test_json_has_an_item_for_each_sentence(run, folder):
    text = letter(folder, "He scored 21/30 on the Folstein. Trails B was normal. He takes donepezil.")
    status, printed = run("check", text, "--report", folder, "--json")
    items = json.loads(printed.out)
    assert status == 1
    assert items[1] == {
        "text": "Trails B was normal.",
        "evidence": ["trails_b"],
        "verdict": "contradicted",
        "reason": "the letter says Trails B is normal, but in the record Trails B is 283 s (abnormal)",
        "span": [33, 53],
    }
    assert [item["verdict"] for item in items] == ["supported", "contradicted", "not_checked"]


def test_a_true_text_exits_with_zero(run, folder):
    status, printed = run("check", letter(folder, "Dear Dr B,\n\nHe has MCI.\nNo PET was done."), "--report", folder)
    assert (status, printed.out.splitlines()[-1]) == (0, "2 supported, 1 not_checked")


def test_what_is_left_out_is_listed_and_does_not_fail_the_run(run, folder):
    status, printed = run("check", letter(folder, "He has MCI."), "--report", folder)
    assert status == 0
    assert "  Trails B is 283 s (abnormal)" in printed.out.partition("not mentioned in the letter:")[2]


def test_bad_input_exits_with_two(run, folder):
    (folder / "titles.txt").write_text(" \n\nFindings:\n---\n", encoding="utf-8")
    texts = ((folder / "none.txt", folder), (folder / "titles.txt", folder))
    for text, report in (*texts, (letter(folder, "He has MCI."), folder / "none")):
        status, printed = run("check", text, "--report", report, "--json")
        assert (status, printed.out) == (2, "")
    assert run("evaluate", "check", folder / "report.json")[0] == 2


def test_the_library_verb(folder):
    (checked,) = emad.check(str(letter(folder, "MoCA 20.")), str(folder))
    assert (checked.verdict, checked.evidence) == ("supported", ("moca",))


def test_evaluate_check_prints_its_figures(run, tmp_path):
    labels = [("MMSE 21.", "supported", ["mmse"]), ("MoCA 20.", "contradicted", ["cdr"]), ("Fit.", "unverifiable", [])]
    case = json.loads(TUNING.read_text(encoding="utf-8"))[0]
    case["sentences"] = [dict(zip(("text", "verdict", "evidence"), each, strict=True)) for each in labels]
    status, printed = run("evaluate", "check", letter(tmp_path, json.dumps([case])))
    assert status == 0
    assert "| emad | 0.500 | 0.500 | 0.500 |" in printed.out
    assert "| Verdict right | 2 of 3 | 66.7% |" in printed.out
    assert "| False sentences called supported | 1 of 1 | 100.0% |" in printed.out
    assert "| Unverifiable sentences called supported | 0 of 1 | 0.0% |" in printed.out


def test_evaluate_check_takes_a_folder_of_letters(run, tmp_path):
    sentences = [{"text": text, "verdict": "supported"} for text in ("MMSE 22.", "MoCA 18.")]
    errors = [{"true": "MMSE 22.", "false": false, "kind": "number"} for false in ("MMSE 28.", "MMSE 22/30.")]
    labelled = {"visits": VISITS, "letter": "MMSE 22. MoCA 18.", "sentences": sentences, "errors": errors}
    assert run("evaluate", "check", tmp_path)[0] == 2
    (tmp_path / "1.json").write_text(json.dumps(labelled), encoding="utf-8")
    status, printed = run("evaluate", "check", tmp_path)
    assert status == 0
    for measure in ("True sentences contradicted", "Planted errors caught (contradicted)", "errors called supported"):
        assert f"{measure} | 1 of 2 | 50.0% |" in printed.out
    assert "| Correct letters that exit 0 | 0 of 1 | 0.0% |" in printed.out


def test_ranking_scores_by_hand():
    assert ranking_scores("xaybz", {"a", "b"}) == (0, 1 / 2, (1 / 2 + 2 / 4) / 2)
    assert ranking_scores("abc", {"a", "b", "c", "d"}) == (1, 1, 3 / 4)


@pytest.mark.parametrize("gold", ["a", "ab", "abcd"])
def test_chance_is_the_mean_over_every_order(gold):
    every = [ranking_scores(order, set(gold)) for order in permutations("abcde")]
    assert chance_scores(5, len(gold)) == pytest.approx(np.mean(every, axis=0))


def test_bm25_finds_an_item_by_its_words():
    assert bm25_ranking("The right amygdala is small.", CASE.evidence)[0] == "amygdala_right"
