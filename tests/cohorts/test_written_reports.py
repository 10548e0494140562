import csv

import pytest

import emad
from emad.anatomy.norms import Norms
from emad.cohorts.cases import case_of, target_of
from emad.cohorts.records import Record, read_records
from emad.cohorts.references import reference_of
from emad.cohorts.written_reports import report_sentences
from emad.core.errors import ClinicalError
from emad.core.visit import Visit
from emad.model.folder import ModelFolder
from emad.training.config import read_config

PLAIN = "She scored 22/30 on the MMSE. The FAQ is 3.\nThis is MCI. Confidence is moderate."
HEADED = "Findings:\nShe scored 22/30 on the MMSE. The FAQ is 3.\n\nImpression: This is MCI.\nConfidence is moderate.\n"
SECTIONS = ["Reasoning", "Reasoning", "Diagnosis", "Confidence"]


def imported(tmp_path, cells, **options):
    with (tmp_path / "clinic.csv").open("w", newline="", encoding="utf-8") as file:
        rows = ([f"p{number}", 22, "MCI", cell] for number, cell in enumerate(cells))
        csv.writer(file).writerows([["id", "mmse", "diagnosis", "Report"], *rows])
    result = emad.import_cohort({"table": tmp_path / "clinic.csv"}, out=tmp_path / "cohort.jsonl", **options)
    return [record.report for record in read_records(tmp_path / "cohort.jsonl")], result.dropped


def test_a_report_is_read_alike_with_headings_or_without_and_from_a_cell_or_a_file(tmp_path):
    (folder := tmp_path / "letters").mkdir()
    (folder / "p2.txt").write_text(HEADED)
    (folder / "nobody.txt").write_text(PLAIN)
    (plain, headed, filed, absent), dropped = imported(tmp_path, [PLAIN, HEADED, "", ""], reports=folder)
    assert plain == headed == filed and absent is None
    assert [sentence.section for sentence in plain] == SECTIONS and plain[0].text == "She scored 22/30 on the MMSE."
    assert [(each.what, each.place) for each in dropped] == [("report", "nobody.txt")]


def test_a_sentence_without_labels_is_not_one_without_evidence(tmp_path):
    text = "MMSE is 22 [evidence: mmse, age]. She came alone. [evidence: none] The FAQ is 3."
    (report, misspelt), dropped = imported(tmp_path, [text, "MMSE is 22 [evidence: mmes]."])
    assert [(each.text, each.evidence) for each in report] == [
        ("MMSE is 22.", ("mmse", "age")),
        ("She came alone.", ()),
        ("The FAQ is 3.", None),
    ]
    assert misspelt is None and "mmes is no id" in dropped[0].reason and "row 3" in dropped[0].place


def test_a_folder_with_no_report_of_a_visit_is_refused(tmp_path):
    with pytest.raises(ClinicalError, match=r"as p0\.txt"):
        imported(tmp_path, [""], reports=tmp_path / "absent")


def reference(text, label="MCI"):
    visit = Visit(id="p", age=70, mmse=22, cdr=0.5, moca=27, faq=3)
    record = Record(person="p", visit=visit, label=label, report=text and report_sentences(text))
    network, case = read_config("paper").network, case_of(record, ModelFolder.open().read("norms", Norms))
    target = target_of(record, case.shown(network), network)
    return case.inputs(network), *reference_of(record, case, target, network)


def test_neither_prompt_nor_reference_holds_what_defined_the_label():
    withheld = "Her MMSE is 22. Screening gave 22/30. Logical Memory was poor. The FAQ rose since last year."
    withheld += " She scored 22 on it. The global rating is 0.5."
    prompt, lines, _ = reference(f"{withheld} The FAQ is 3. With a CDR of 0.5, this is MCI. Confidence is low.")
    assert [line.text for line in lines[:2]] == ["The FAQ is 3.", "Confidence is low."]
    assert lines[2].section == "Diagnosis" and "(MCI)" in lines[2].text  # by rule, in place of the one with the CDR
    shown = " ".join([prompt.instruction, *(text for text, _ in prompt.lines), *(line.text for line in lines)]).lower()
    assert "moca 27" in shown and "mmse" not in shown and "cdr 0" not in shown


@pytest.mark.parametrize(("label", "words"), [("CN", "(CN)"), ("MCI", "(MCI)"), ("Dementia", "dementia")])
def test_a_reference_by_rule_gives_the_label_whatever_the_shown_scores_allow(label, words):
    _, lines, _ = reference(None, label)
    assert words in next(line.text for line in lines if line.section == "Diagnosis")
    assert not any("{" in line.text for line in lines)


def test_the_grounder_learns_only_from_sentences_whose_evidence_is_known():
    _, _, annotated = reference("The FAQ is 3 [evidence: faq]. The MoCA is 27. This is MCI.")
    assert [(line.text, line.evidence) for line in annotated] == [("The FAQ is 3.", ("faq",))]
    _, _, by_rule = reference("The FAQ is 3. The MoCA is 27. This is MCI.")
    assert {"faq", "moca"} <= {name for line in by_rule for name in line.evidence}
