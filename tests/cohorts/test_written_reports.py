"""A cohort's own reports: their import, and the prompts and training references that follow from them."""

import csv
from types import SimpleNamespace

import pytest
from cohorts import downloads

import emad
from emad.anatomy.norms import Norms
from emad.cohorts.cases import annotated_sentences, case_of, reference_of, target_of
from emad.cohorts.records import Record, read_records
from emad.cohorts.written_reports import report_sentences
from emad.core.errors import ClinicalError
from emad.core.visit import Visit
from emad.language.read.free.reader import read_prose
from emad.language.rewards import category, is_faultless
from emad.language.write.draft import rendered, stated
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


def test_a_report_may_be_named_as_the_study_names_its_visit(tmp_path):
    names = ("011_S_0012_bl", "011_S_0012_2011-03-25", "adni-34_bl", "011_S_0012_m24")
    folder = downloads.written(tmp_path / "reports", {f"{name}.txt": PLAIN for name in names})
    records, dropped = downloads.imported(tmp_path, "adni", {"ADNIMERGE.csv": downloads.ADNIMERGE}, reports=folder)
    assert len(records) == 3 and all(record.report for record in records.values())
    assert "011_S_0012_m24.txt" in dropped


def reference(text, label="MCI", protocol=None, **values):
    visit = Visit(id="p", age=70, mmse=22, cdr=0.5, **{"moca": 21, "faq": 3} | values)
    record = Record(person="p", visit=visit, label=label, report=text and report_sentences(text))
    network, case = read_config("paper", protocol).network, case_of(record, ModelFolder.open().read("norms", Norms))
    target = target_of(record, case.shown(network), network)
    lines, annotated = reference_of(record, target, network), annotated_sentences(record, target, network)
    return SimpleNamespace(prompt=case.inputs(network), target=target, draft=rendered(lines), annotated=annotated)


def test_neither_prompt_nor_reference_holds_what_defined_the_label():
    withheld = "Her MMSE is 22. Screening gave 22/30. Logical Memory was poor. The FAQ rose since last year."
    withheld += " She scored 22 on it. The global rating is 0.5."
    found = reference(f"{withheld} The FAQ is 3. With a CDR of 0.5, this is MCI. Confidence is moderate.")
    assert [line for line in found.draft.splitlines() if not line.startswith("<")] == [
        "The FAQ is 3.",
        "The MoCA (21 points) is impaired.",  # by rule, since the report leaves it out
        "The findings are consistent with mild cognitive impairment (MCI).",  # in place of the one with the CDR
        "Confidence is moderate.",
    ]
    shown = " ".join([found.prompt.instruction, *(text for text, _ in found.prompt.lines)]).lower()
    assert "moca 21" in shown and "mmse" not in shown and "cdr" not in shown


def test_the_papers_inputs_hold_those_scores_and_its_references_speak_of_them():
    found = reference("Her MMSE is impaired at 22. This is MCI.", protocol="paper-inputs")
    assert "MMSE 22" in found.prompt.instruction and "Her MMSE is impaired at 22.\nThe " in found.draft


@pytest.mark.parametrize("text", [None, "This is MCI [evidence: mmse, cdr]. Amyloid status is unknown."])
@pytest.mark.parametrize(
    ("values", "stages"),
    [
        ({}, ("MCI",)),
        ({"faq": None}, ("MCI",)),  # the label settles what the MoCA leaves open
        ({"moca": 29, "faq": 0}, ("CN",)),  # only the withheld scores show the impairment
        ({"moca": None, "faq": None}, ()),  # as in AIBL
    ],
)
def test_a_reference_gives_the_label_only_where_the_shown_evidence_allows_it(text, values, stages):
    found = reference(text, **values)
    assert stated(found.draft, read_prose).allowed == stages and is_faultless(found.draft, found.target, read_prose)
    assert "{" not in found.draft
    assert category("<Diagnosis>\nThis is MCI.\n", found.target, read_prose) == (stages == ("MCI",))


def test_the_grounder_learns_only_from_sentences_whose_evidence_is_known():
    annotated = reference("The FAQ is 3 [evidence: faq]. It is 22 [evidence: mmse]. The MoCA is 21.").annotated
    assert [(line.text, line.evidence) for line in annotated] == [("The FAQ is 3.", ("faq",))]
    by_rule = reference("The FAQ is 3. The MoCA is 21. This is MCI.").annotated
    assert {"faq", "moca"} <= {name for line in by_rule for name in line.evidence}
