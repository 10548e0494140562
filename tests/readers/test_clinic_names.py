"""Columns as memory clinics name and fill them: the variable, scale or assay that each gives, or why it is unread."""

import pytest

from emad.catalogue.variables import VARIABLES
from emad.clinical.cutoffs import Cutoff, Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.core.errors import ClinicalError
from emad.core.visit import Reading
from emad.readers.tables.column_names import corrected_column, name_column
from emad.readers.tables.table_visits import read_visit


@pytest.fixture
def read(tmp_path):
    def read(header, *rows, markers=None):
        """The first row's values, its unread columns, and the warnings. Cells are parted by bars."""
        lines = [f"id|{header}", *(f"P{number}|{row}" for number, row in enumerate(rows))]
        (tmp_path / "clinic.csv").write_text("\n".join(lines), encoding="utf-8")
        return values_of(*read_visit(tmp_path / "clinic.csv", "P0", [], markers or {}))

    return read


def values_of(visit, findings):
    values = {name: visit.value(name) for name in VARIABLES if visit.value(name) is not None} | visit.markers
    plain = {
        name: each.value if isinstance(each, Reading) and not each.bound else each for name, each in values.items()
    }
    return plain, visit.unread, " ".join(each.message for each in findings if each.severity == "warning")


@pytest.mark.parametrize(
    ("name", "cell", "variable", "value"),
    [
        *[(name, "64", "ace3", 64) for name in ("ACE-III total /100", "ACE3", "Addenbrooke's III", "ACE-111")],
        ("ACE-III", "99/100", "ace3", 99),
        *[(name, "4", "iadl_of_5", 4) for name in ("IADL (0-5)", "Lawton /5", "IADL_0_5", "Five-item Lawton")],
        *[("IADL", cell, "iadl_of_5", 4) for cell in ("4/5", "4 out of 5")],
        ("Clinician's stage", "mild dementia", "clinical_stage", "Dementia"),
        ("Presenting symptom", "Behavioral", "presentation", "behaviour"),
        ("CSF amyloid status", "Likely positive", "csf_amyloid", "borderline"),
        ("Blood amyloid test", "neg", "plasma_amyloid", "negative"),
        ("CSF assay", "Elecsys", "csf_assay", "elecsys_unspecified"),
        ("CSF assay", "Roche Elecsys Gen I", "csf_assay", "elecsys1"),
        ("RUDAS (/30)", "21", "rudas", 21),
        *[(name, "3", "iadl", 3) for name in ("Lawton", "IADL (0-8)", "Lawton-Brody IADL score")],
        *[(name, "4", "gds15", 4) for name in ("GDS-15", "GDS /15", "Geriatric Depression Scale (short form)")],
        ("GDS", "13", "gds15", 13),
        ("GDS", "4/15", "gds15", 4),
        ("NPI-Q severity", "7", "npi_q", 7),
        ("Independent (Y/N)", "N", "independent", False),
        ("RBD", "Y", "rem_sleep_disorder", True),
        ("REM sleep behavior disorder", "absent", "rem_sleep_disorder", False),
        ("Visual hallucinations", "present", "hallucinations", True),
        ("Fluctuations", "1", "fluctuation", True),
        ("Behavioural change", "yes", "behaviour_change", True),
        ("Gait disturbance?", "no", "gait_disorder", False),
        ("Anti-amyloid therapy", "yes", "anti_amyloid_treatment", True),
        *[("DaTscan", cell, "dat_scan", "abnormal") for cell in ("Abnormal", "positive", "reduced uptake")],
        *[("Amyloid PET", cell, "amyloid_pet", "positive") for cell in ("pos", "POSITIVE", "+ve")],
        *[("Amyloid PET", cell, "amyloid_pet", "negative") for cell in ("neg", "-ve", "not elevated")],
        *[("Amyloid PET", cell, "amyloid_pet_centiloid", float(cell.split()[0])) for cell in ("85", "-6.5", "2 CL")],
        ("Tau PET (visual read)", "neg", "tau_pet", "negative"),
        ("FDG-PET", "Temporo-parietal hypometabolism", "fdg_pet", "temporoparietal"),
        *[(name, "2", "mta_left", 2) for name in ("MTA L", "Left MTA score", "Scheltens (left)", "MTA_L (0-4)")],
        ("MTA R", "3/4", "mta_right", 3),
        ("Fazekas grade", "3", "fazekas", 3),
        ("No. of microbleeds", "12", "microbleeds", 12),
        ("eGFR (mL/min/1.73m2)", ">90", "egfr", Reading(value=90, bound=">")),
        ("eGFR", "58 mL/min/1.73m²", "egfr", 58),
        ("CSF Aβ42/40 ratio", "0.055", "csf_abeta42_40", 0.055),
        ("Aβ1-42/Aβ1-40 (CSF)", "0,055", "csf_abeta42_40", 0.055),
        ("CSF pTau181/Aβ42", "0.031", "csf_ptau181_abeta42", 0.031),
        ("Plasma pTau217/Aβ42 ratio", "0.0091", "plasma_ptau217_abeta42", 0.0091),
        ("Plasma Aβ42 (pg/mL)", "27.5", "plasma_abeta42", 27.5),
        ("NfL, plasma (ng/L)", "64", "plasma_nfl", 64),
        ("CSF neurofilament light", "64", "csf_nfl", 64),
    ],
)
def test_a_clinics_name_gives_its_variable(read, name, cell, variable, value):
    assert read(name, cell) == ({variable: value}, (), "")


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("GDS", ["4", "3", "6"], "Global Deterioration"),
        ("GDS", ["9", "22", "14"], "another scale"),
        ("GDS-30", ["9"], "15 items"),
        ("Global Deterioration Scale", ["4"], "is not read"),
        *[(name, ["24"], "not the ACE-III") for name in ("ACE-R", "M-ACE", "Mini-ACE total /30")],
        ("ACE", ["64"], "several versions"),
        ("ACE-III", ["24/30"], "scale"),
        *[(name, ["12"], "severity") for name in ("NPI", "NPI total", "NPI-Q distress")],
        ("IADL", ["7", "14", "8"], "another scale"),
        ("Hallucinations", ["1", "2", "1"], "another scale"),
        ("Hallucinations", ["yes?"], "question mark"),
        ("Delirium", ["possible"], "not yes or no"),
        *[(name, ["0.2"], "plain ratio") for name in ("CSF Aβ42/40 x10", "Aβ42/40 ratio (×1000)", "Aβ40/42")],
        ("CSF Aβ42/40", ["0.55"], "impossible"),
        ("Plasma Aβ42/40", ["0.08"], "only blood test"),
        ("Serum NfL", ["30"], "only blood test"),
        ("NfL", ["64"], "CSF or plasma"),
        ("Tau PET", ["1.42"], "numeric code"),
        ("Amyloid PET", ["1.42", "0.98"], "SUVRs"),
        ("Amyloid PET", ["1", "0"], "codes"),
        ("Amyloid PET", ["pending", "85", "12"], "not a number"),
        ("FDG", ["abnormal"], "temporoparietal"),
        ("MTA", ["2"], "no side"),
    ],
)
def test_what_is_not_certain_is_left_unread_and_refuses_nothing(read, name, cells, cause):
    values, unread, warnings = read(f"MMSE|{name}", *(f"25|{cell}" for cell in cells))
    assert (values, unread) == ({"mmse": 25}, (name,))
    assert cause in warnings


def test_the_rest_of_the_table_settles_a_name(read):
    assert read("GDS", "4", "0", "11")[0] == {"gds15": 4}
    assert read("Aβ42/40 ratio|Total tau", "0.05|410")[0] == {"csf_abeta42_40": 0.05, "csf_ttau": 410}
    assert read("Aβ42/40 ratio|Plasma NfL", "0.05|41")[0] == {"plasma_nfl": 41}
    assert read("Plasma p-tau217|Assay", "0.9|ALZpath")[0] == {"plasma_ptau217": 0.9, "plasma_assay": "ALZpath"}
    assert read("Amyloid PET|Centiloid", "pos|80")[0] == {"amyloid_pet": "positive", "amyloid_pet_centiloid": 80}


def test_headings_give_the_specimen_and_the_side(tmp_path):
    (tmp_path / "clinic.csv").write_text(
        "id,Plasma biomarkers,,CSF biomarkers,,MTA,\n,NfL,Abeta42,NfL,Abeta42,L,R\n1,60,25,900,640,1,3\n"
    )
    expected = {
        "plasma_nfl": 60,
        "plasma_abeta42": 25,
        "csf_nfl": 900,
        "csf_abeta42": 640,
        "mta_left": 1,
        "mta_right": 3,
    }
    assert values_of(*read_visit(tmp_path / "clinic.csv", "1", [])) == (expected, (), "")


def test_a_row_of_ranges_under_the_names_is_part_of_the_header(tmp_path):
    (tmp_path / "clinic.csv").write_text("id,MMSE,ACE-III,IADL,RBD,Fazekas\n,0-30,/100,0-8,Y/N,0-3\n1,24,70,6,Y,2\n")
    expected = {"mmse": 24, "ace3": 70, "iadl": 6, "rem_sleep_disorder": True, "fazekas": 2}
    assert values_of(*read_visit(tmp_path / "clinic.csv", None, [])) == (expected, (), "")


def test_two_columns_for_one_variable_are_both_left_unread(read):
    assert read("MMSE|Lawton|IADL", "25|3|5")[:2] == ({"mmse": 25}, ("Lawton", "IADL"))
    assert read("Amyloid PET|Centiloid", "70|80")[:2] == ({"amyloid_pet_centiloid": 80}, ("Amyloid PET",))


def test_an_option_that_cannot_be_read_is_refused():
    for option in ("ace3=120", "amyloid_pet=85", "delirium=possible", "gds=4"):
        with pytest.raises(ClinicalError, match=option.partition("=")[0]):
            read_visit(None, None, [option])


def test_a_users_own_marker_keeps_its_id_and_no_other_name(read):
    values, unread, _ = read("Tau PET|Tau PET visual read", "1.42|positive", markers={"tau_pet": "SUVR"})
    assert (values, unread) == ({"tau_pet": 1.42}, ("Tau PET visual read",))


@pytest.mark.parametrize(
    ("assay", "status"),
    [
        ("Lumipulse G", "abnormal"),
        ("Fujirebio Lumipulse G1200", "abnormal"),
        ("ALZpath Simoa", "borderline"),
        ("Simoa", "unrated"),
        ("Lumipulse G600", "normal"),
    ],
)
def test_a_plasma_assay_finds_its_cut_off_and_a_laboratorys_own_comes_first(assay, status):
    own = Cutoff(id="plasma_ptau217", assay="Lumipulse G600", abnormal="> 0.8", source="Our laboratory")
    visit, _ = read_visit(None, None, ["plasma_ptau217=0.5", f"plasma_assay={assay}"])
    assert clinical_evidence(visit, Cutoffs.with_defaults([own]))[-1].status == status


@pytest.mark.parametrize("variable", [row for row in VARIABLES.values() if row.values], ids=lambda row: row.id)
def test_a_variables_name_on_the_page_is_never_read_as_another(variable):
    column = name_column(variable.name, {})
    assert column.variable is None or variable.id in (column.variable, *column.alternatives)


@pytest.mark.parametrize("name", ["diagnosis", "Diagnosis", "DX"])
def test_a_diagnosis_is_never_the_clinicians_stage(read, name):
    assert read(name, "MCI")[0] == {}
    assert corrected_column(name, "clinical_stage", {}).variable is None


def test_beside_lawton_scores_out_of_five_a_bare_one_that_fits_both_scales_is_not_read(read):
    values, unread, warnings = read("IADL", "5", "4/5")
    assert (values, unread) == ({}, ("IADL",)) and "may be out of 5 or of 8" in warnings
    assert [read("IADL", cell, "4/5")[0] for cell in ("7", "5/8")] == [{"iadl": 7}, {"iadl": 5}]
    assert read("IADL|IADL (0-5)", "4/5|")[0] == {"iadl_of_5": 4}


@pytest.mark.parametrize(("column", "cell"), [("IADL", "2/5"), ("IADL (0-5)", "2"), ("IADL", "7")])
@pytest.mark.parametrize("option", ["iadl=4/5", "iadl_of_5=4"])
def test_an_option_overrides_lawton_on_either_scale(tmp_path, column, cell, option):
    (tmp_path / "clinic.csv").write_text(f"id,{column}\na,{cell}\n")
    assert values_of(*read_visit(tmp_path / "clinic.csv", "a", [option], {}))[0] == {"iadl_of_5": 4}
