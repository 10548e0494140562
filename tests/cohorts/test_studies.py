"""Importing AIBL, NACC, OASIS and BIDS data sets."""

import json

import pytest
from cohorts.downloads import AIBL, imported, values

from emad.core.errors import EmadError


def test_aibl(tmp_path):
    records, dropped = imported(tmp_path, "aibl", AIBL | {"AIBL/12/MPRAGE_ADNI/2009-07-13_10_00_00.0/S5/a.nii": ""})
    person = {"sex": "male", "apoe": "ε2/ε4"}
    assert {name: values(record) for name, record in records.items()} == {
        "aibl-12_bl": person | {"date": "2008-01-02", "age": 72.5, "mmse": 21, "cdr": 1, "label": "Dementia"},
        "aibl-12_m18": person | {"date": "2009-07-03", "age": 74.0, "cdr": 2},
    }
    assert (records["aibl-12_m18"].scan.name, records["aibl-12_m18"].scan_gap_days) == ("a.nii", 10)
    assert all(line in dropped for line in ('"7" is not one of', "visit aibl-13", "person aibl-14"))


def test_nacc(tmp_path):
    faq = "BILLS,TAXES,SHOPPING,GAMES,STOVE,MEALPREP,EVENTS,PAYATTN,REMDATES,TRAVEL"
    files = {
        "investigator_nacc65.csv": f"""
            NACCID,NACCVNUM,VISITYR,VISITMO,VISITDAY,NACCUDSD,NACCAGE,SEX,EDUC,NACCAPOE,NACCMMSE,MOCATOTS,TRAILA,TRAILB,{faq}
            NACC000001,1,2014,2,3,3,88,2,12,3,88,22,96,996,1,1,0,0,0,0,0,0,2,0
            NACC000001,2,2015,2,9,2,89,2,12,3,96,88,-4,300,1,8,0,0,0,0,0,0,2,0
            NACC000002,1,2015,3,1,4,95,1,99,9,-4,22,,,9,3,3,3,3,3,3,3,3,3
        """,
        "fcsf.csv": "NACCID,CSFLPYR,CSFLPMO,CSFLPDY,CSFABETA,CSFABMD\nNACC000001,2015,1,20,410,1",
        "mri.csv": "NACCID,MRIYR,MRIMO,MRIDY,NACCMRFI\nNACC000002,2015,3,4,mri7.zip\nNACC000001,2014,2,3,mri8.zip",
        "images/mri7.zip": "",
    }
    records, dropped = imported(tmp_path, "nacc", files)
    person = {"sex": "female", "education_years": 12, "apoe": "ε2/ε3"}
    assert [values(record) for record in records.values()] == [
        person | {"date": "2014-02-03", "age": 88, "moca": 23, "trails_a": 96, "faq": 4, "label": "MCI"},
        person | {"date": "2015-02-09", "age": 89, "trails_b": 300, "csf_abeta42": {"value": 410}},
        {"date": "2015-03-01", "age": 95, "sex": "male", "label": "Dementia"},
    ]
    assert records["NACC000002_1"].scan == tmp_path / "download/images/mri7.zip"
    for line in ('"996" means not done, for a cognitive', "impaired but not MCI", "never did", "row 3: Its file or"):
        assert line in dropped


def test_nacc_uds4_and_its_craft_story(tmp_path):
    table = """
        NACCID,NACCVNUM,VISITDATE,NACCAGE,NACCSEX,NACCUDSD,NACCMOCA,MEMUNITS,CRAFTDRE
        NACC000001,1,2025-05-06,74,2,3,22,-4,9
    """
    records, _ = imported(tmp_path, "nacc", {"investigator_nacc73.csv": table})
    expected = {"date": "2025-05-06", "age": 74, "sex": "female", "moca": 22, "craft_story_delayed": 9, "label": "MCI"}
    assert {name: values(record) for name, record in records.items()} == {"NACC000001_1": expected}


SYMPTOMS = ("DEL", "HALL", "AGIT", "DEPD", "ANX", "ELAT", "APA", "DISN", "IRR", "MOT", "NITE", "APP")
NPI_Q = ",".join(f"{name},{name}SEV" for name in SYMPTOMS)


def test_nacc_gives_mood_behaviour_and_the_signs_of_other_causes(tmp_path):
    table = f"""
        NACCID,NACCVNUM,VISITDATE,NACCGDS,BEVHALL,COGFLUC,BEREM,AMYLPET,TAUPET,{NPI_Q}
        NACC000001,1,2025-05-06,7,1,0,9,1,8,1,2,1,3,0,8,0,-4{",0," * 8}
        NACC000002,1,2025-05-06,88,-4,,,0,9,1,9{",0," * 11}
        NACC000003,1,2025-05-06,0,-4,,,,{",-4,-4" * 12}
    """
    records, dropped = imported(tmp_path, "nacc", {"investigator_nacc73.csv": table})
    signs = {"hallucinations": True, "fluctuation": False}
    assert [values(record) for record in records.values()] == [
        {"date": "2025-05-06", "gds15": 7, "npi_q": 5, "amyloid_pet": "positive", **signs},
        {"date": "2025-05-06", "amyloid_pet": "negative"},
        {"date": "2025-05-06", "gds15": 0},
    ]
    assert dropped.count("a symptom that was not rated") == 1


def test_oasis3_questionnaires_join_the_nearest_visit(tmp_path):
    files = {
        "cdr.csv": "OASISID,days_to_visit,CDRTOT\nOAS39001,0,0\nOAS39001,731,1",
        "gds.csv": "OASISID,days_to_visit,NOGDS,GDS\nOAS39001,0,1,88\nOAS39001,735,0,9",
        "npiq.csv": f"OASISID,days_to_visit,{NPI_Q}\nOAS39001,731,1,2{',0,' * 11}",
    }
    first, second = (record.visit for record in imported(tmp_path, "oasis3", files)[0].values())
    assert (first.gds15, first.npi_q, second.gds15, second.npi_q) == (None, None, 9, 2)


def test_bids_reads_clinics_names_and_leaves_another_scale(tmp_path):
    files = {
        "participants.tsv": "participant_id\tACE-III\tGDS\tDaTscan\nsub-1\t64\t9\t2\nsub-2\t90\t22\t1",
        "participants.json": json.dumps({"DaTscan": {"Levels": {"1": "normal", "2": "abnormal"}}}),
    }
    records, dropped = imported(tmp_path, "bids", files)
    assert values(records["download_sub-1"]) == {"ace3": 64, "dat_scan": "abnormal"}
    assert 'column GDS: "9" may be on another scale' in dropped


def test_bids_diagnoses_given_as_levels(tmp_path):
    levels = {
        "A": "Alzheimer Disease Group",
        "F": "Frontotemporal Dementia Group",
        "C": "Healthy Group",
        "M": "Patients with mild cognitive impairment (MCI)",
        "P": "Preclinical Alzheimer's disease",
        "N": "No dementia",
    }
    sexes = {"F": "female participant"}
    files = {
        "participants.tsv": "participant_id\tGroup\tsex\n" + "\n".join(f"sub-{code}\t{code}\tF" for code in levels),
        "participants.json": json.dumps({"Group": {"Levels": levels}, "sex": {"Levels": sexes}}),
    }
    records, dropped = imported(tmp_path, "bids", files, columns={"label": "Group"})
    labels = {name[-1]: record.label for name, record in records.items()}
    assert labels == {"A": "Dementia", "F": "Dementia", "C": "CN", "M": "MCI", "P": None, "N": None}
    assert ({record.visit.sex for record in records.values()}, dropped.count("names no stage")) == ({"female"}, 2)


def test_clinicas_own_names(tmp_path):
    trials = "\t".join(f"neurobat_avtot{trial}" for trial in range(1, 6))
    files = {
        "participants.tsv": "participant_id\teducation_level\tsex\nsub-ADNI011S0012\t16\tF\nsub-OASIS19001\t4\tF",
        "sub-ADNI011S0012/sub-ADNI011S0012_sessions.tsv": "session_id\tlogmem_delay\tneurobat_ldeltotal\t"
        f"neurobat_traascor\tneurobat_trabscor\t{trials}\nses-M000\t7\t7\t41\t-1\t3\t4\t5\t6\t7",
    }
    oasis, adni = map(values, imported(tmp_path, "bids", files)[0].values())
    scores = {"logical_memory_delayed": 7, "trails_a": 41, "ravlt_immediate": 25}
    assert (adni, oasis) == ({"sex": "female", "education_years": 16} | scores, {"sex": "female"})


def test_oasis1_takes_the_native_average_and_no_level_of_education(tmp_path):
    session = "disc1/OAS1_9001_MR1/"
    names = ["RAW/{}_mpr-1_anon", "PROCESSED/SUBJ_111/{}_mpr_n4_anon_sbj_111", "PROCESSED/T88_111/{}_111_t88_gfc"]
    files = {session + name.format("OAS1_9001_MR1") + ".hdr": "" for name in names}
    files["table.csv"] = "ID,M/F,Age,Educ,MMSE,CDR\nOAS1_9001_MR1,F,74,2,26,0.5\nOAS1_9001_MR2,F,74,N/A,,"
    records, dropped = imported(tmp_path, "oasis1", files)
    assert values(records["OAS1_9001_MR1"]) == {"age": 74, "sex": "female", "mmse": 26, "cdr": 0.5, "label": "MCI"}
    assert records["OAS1_9001_MR1"].scan.name.endswith("sbj_111.hdr")
    assert (records["OAS1_9001_MR2"].label, records["OAS1_9001_MR2"].scan) == (None, None)
    assert "t88" not in dropped


def test_oasis2_is_labelled_by_the_visit_and_not_the_group(tmp_path):
    table = "Subject ID,MRI ID,Group,M/F,Age,EDUC,MMSE,CDR\nOAS2_9001,OAS2_9001_MR1,Converted,M,80,14,29,0"
    records, _ = imported(tmp_path, "oasis2", {"a.csv": table, "OAS2_9001_MR1/RAW/mpr-1.nifti.hdr": ""})
    record = records["OAS2_9001_MR1"]
    assert (record.label, record.visit.education_years, record.scan.name) == ("CN", 14, "mpr-1.nifti.hdr")


@pytest.mark.parametrize(
    "ratings",
    [
        "OASISID,days_to_visit,age at visit,MMSE,CDRTOT,CDRSUM\nOAS39001,0,65,29,0,0\nOAS39001,731,67,24,1,4.5",
        "ADRC_ADRCCLINICALDATA ID,Subject,ageAtEntry,mmse,cdr,sumbox\nOAS39001_ClinicalData_d0000,OAS39001,65,29,0,0\n"
        "OAS39001_ClinicalData_d0731,OAS39001,65,24,1,4.5",
    ],
)
def test_oasis3_matches_by_days_from_entry(tmp_path, ratings):
    files = {"a.csv": ratings, "b.csv": "OASISID,AgeatEntry,GENDER,EDUC,APOE\nOAS39001,65,2,18,34"}
    files |= {f"OAS39001_MR_d0700/anat1/sub-OAS39001_ses-d0700_{kind}.nii.gz": "" for kind in ("T1w", "T2w")}
    first, second = imported(tmp_path, "oasis3", files)[0].values()
    person = {"sex": "female", "education_years": 18, "apoe": "ε3/ε4"}
    assert values(second) == person | {"age": 67, "mmse": 24, "cdr": 1, "cdr_sb": 4.5, "label": "Dementia"}
    assert (first.scan, second.scan.name[-10:], second.scan_gap_days) == (None, "T1w.nii.gz", -31)


def test_bids(tmp_path):
    files = {
        "participants.tsv": "participant_id\tsex\tage\tgroup\n"
        "sub-01\t2\t70\tHC\nsub-02\t1\t89+\tMCI\nsub-03\t1\t66\tFTD\nTotal\t\t75\t",
        "participants.json": json.dumps({"sex": {"Levels": {"1": "male", "2": "female"}}}),
        "sub-01/sub-01_sessions.tsv": "session_id\tage\tacq_time\nses-a\t70\t2020-01-02T10:00:00\nses-b\t72\tn/a",
        "phenotype/tests.tsv": "participant_id\tsession_id\tmini\tshoe\nsub-01\tses-b\t25\t40",
        "sub-01/ses-b/anat/sub-01_ses-b_run-1_T1w.nii.gz": "",
        "sub-01/ses-b/anat/sub-01_ses-b_run-2_T1w.nii.gz": "",
        "sub-02/ses-a/anat/sub-02_ses-a_T1w.nii": "",
        "derivatives/prep/sub-03/anat/sub-03_T1w.nii.gz": "",
    }
    records, dropped = imported(tmp_path, "bids", files, columns={"mmse": "mini"})
    assert {name: (values(record), record.scan and record.scan.name) for name, record in records.items()} == {
        "download_sub-01_ses-a": ({"date": "2020-01-02", "age": 70, "sex": "female"}, None),
        "download_sub-01_ses-b": ({"age": 72, "sex": "female", "mmse": 25}, "sub-01_ses-b_run-1_T1w.nii.gz"),
        "download_sub-02_ses-a": ({"sex": "male"}, "sub-02_ses-a_T1w.nii"),
        "download_sub-03": ({"age": 66, "sex": "male"}, None),
    }
    assert all(
        line in dropped for line in ("names no session", '"89+" is a limit', "Not read: shoe", "Not read: group")
    )
    (tmp_path / "cohort.jsonl").unlink()
    records, dropped = imported(tmp_path, "bids", {}, columns={"label": "group"})
    assert [record.label for record in records.values()] == [None, None, "MCI", None]
    (tmp_path / "cohort.jsonl").unlink()
    with pytest.raises(EmadError, match="--column mmse=nope"):
        imported(tmp_path, "bids", {}, columns={"mmse": "nope"})


def test_clinica_keeps_the_studies_ids_and_oasis_its_cdr_label(tmp_path):
    files = {
        "participants.tsv": "participant_id\tapoe_gen1\tapoe_gen2\nsub-OASIS19001\tn/a\tn/a\nsub-ADNI011S0012\t4\t4"
    }
    for name in ("sub-OASIS19001", "sub-ADNI011S0012"):
        files[f"{name}/{name}_sessions.tsv"] = "session_id\tdiagnosis\tcdr_global\tMMS\nses-M000\tAD\t0.5\t25"
    records, _ = imported(tmp_path, "bids", files)
    assert [(each.person, each.label, each.visit.mmse, each.visit.apoe) for each in records.values()] == [
        ("OAS1_9001", "MCI", 25, None),
        ("adni-12", "Dementia", 25, "ε4/ε4"),
    ]


@pytest.mark.parametrize(
    ("column", "sidecar", "cell", "expected"),
    [
        ("csf_ptau181", {"Units": "ng/mL"}, "0.02", {"value": 20}),
        ("csf_ptau181", {"Units": "pg/ml"}, "<8", {"value": 8, "bound": "<"}),
        ("csf_ptau181", {"Units": "pmol/L"}, "12", "in pmol/L, which cannot be converted"),
        ("csf_ptau181 (pg/mL)", {"Units": "ng/mL"}, "12", "and its name in pg/mL"),
        ("age", {"Units": "year"}, "70", 70),
        ("education_years", {"Units": "months"}, "24", "in months, which is not the unit"),
        ("amyloid_pet_centiloid", {"Units": "SUVR"}, "1.4", "in SUVR, which is not the unit"),
        ("mmse", {"Units": "based on the test's manual"}, "27", 27),
        ("mmse", {"Units": "percentile"}, "27", "in percentile, which is not the unit"),
        ("mmse", {"Units": "z-score"}, "1", "in z-score, which is not the unit"),
        ("mmse", {"Units": "points", "Levels": {"0": "worst", "30": "best"}}, "27", 27),
        ("mmse", {"Levels": {"1": "24-30"}}, "1", 'is a code for "24-30"'),
        ("mmse", {"Levels": {"0": "impaired", "1": "normal"}}, "1", 'is a code for "normal"'),
        ("cdr", {"Levels": {"1": "CDR 0", "2": "CDR 0.5"}}, "2", 0.5),
        ("cdr", {"Levels": {"1": "CDR 0", "2": "CDR 0.5"}}, "3", "is a code that is not listed"),
        ("cdr", {"Levels": {"2.0": {"Description": "questionable (CDR = 0.5)"}}}, "2", 0.5),
        ("cdr", {"Levels": {"0": "none", "1": "very mild", "2": "mild"}}, "2", 1),
        ("cdr", {"Levels": {"0": "none", "0.5": "very mild", "1": "mild"}}, "0.5", 0.5),
        ("cdr", {"Levels": {"0": "none", "0.5": "very mild", "1": "mild"}}, "0", 0),
        ("cdr", {"Levels": {"0": "normal", "1": "mild dementia", "2": "moderate dementia"}}, "2", 2),
        ("education_years", {"Levels": {"1": "primary", "2": "secondary"}}, "2", 'is a code for "secondary"'),
        ("education_years", {"Levels": {"3": "bachelor", "4": "doctorate"}}, "4", 'is a code for "doctorate"'),
        ("education_years", {"Levels": {"12": "high school", "16": "bachelor"}}, "16", 16),
        ("trails_b", {"Units": "s", "Levels": {"300": "stopped after 5 minutes"}}, "300", 300),
        ("family_history", {"Levels": {"1": "no", "2": "yes"}}, "1", False),
        ("apoe", {"Levels": {"2": "e3/e4"}}, "2", "ε3/ε4"),
    ],
)
def test_a_bids_sidecar_converts_a_value_or_has_it_left_out(tmp_path, column, sidecar, cell, expected):
    files = {
        "participants.tsv": f"participant_id\tsex\t{column}\nsub-01\tF\t{cell}",
        "participants.json": json.dumps({column: sidecar}),
    }
    records, dropped = imported(tmp_path, "bids", files)
    value = values(records["download_sub-01"]).get(column.split()[0])
    if isinstance(expected, str) and column != "apoe":
        assert (value, expected in dropped, "--column can name" in dropped) == (None, True, False)
    else:
        assert (value, dropped) == (expected, "")


def test_a_participants_own_sidecar_adds_to_the_data_sets(tmp_path):
    files = {
        "participants.tsv": "participant_id\nsub-01",
        "sessions.json": json.dumps({"adni_ptau": {"Units": "ng/mL"}}),
        "sub-01/sub-01_sessions.json": json.dumps({"cdr": {"Levels": {"2": "0.5"}}}),
        "sub-01/sub-01_sessions.tsv": "session_id\tadni_ptau\tcdr\nses-a\t0.02\t2",
    }
    records, _ = imported(tmp_path, "bids", files)
    assert values(records["download_sub-01_ses-a"]) == {"cdr": 0.5, "csf_ptau181": {"value": 20}}


@pytest.mark.parametrize(
    ("worse", "better"),
    [("acq-cspine", "acq-mprage"), ("acq-fse", "acq-highres"), ("rec-DIS2D", "rec-DIS3D"), ("ce-gd", "run-2")],
)
def test_bids_chooses_among_t1s_as_among_dicom_series_and_needs_no_participants_table(tmp_path, worse, better):
    files = {f"sub-9/ses-post/anat/sub-9_ses-post_{name}_T1w.nii": "" for name in (worse, better)}
    (record,) = imported(tmp_path, "bids", files)[0].values()
    assert better in record.scan.name


def test_bids_sessions_may_be_in_one_table_with_shifted_dates(tmp_path):
    files = {
        "participants.tsv": "participant_id\tsex\nsub-9\tM",
        "sessions.tsv": "participant_id\tsession_id\tacq_time\tage\n"
        "sub-9\tses-a\t1899-06-01T08:00:00\t66\nsub-9\tses-b\t1902-06-01T08:00:00\t69",
    }
    assert [values(record) for record in imported(tmp_path, "bids", files)[0].values()] == [
        {"date": "1899-06-01", "age": 66, "sex": "male"},
        {"date": "1902-06-01", "age": 69, "sex": "male"},
    ]
