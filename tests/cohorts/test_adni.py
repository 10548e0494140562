"""Importing ADNI: its tables' values, how rows, samples and scans join visits, and what is left out or refused."""

import pytest
from cohorts.downloads import ADNIMERGE, imported, values

from emad.core.errors import EmadError

OLD = {
    "DXSUM_PDXCONV_ADNIALL.csv": "RID,VISCODE,EXAMDATE,DXCURREN,DXCHANGE\n7,v03,2011-06-20,-4,2\n7,v11,2012-06-25,,5",
    "MMSE.csv": "RID,VISCODE,EXAMDATE,MMSCORE\n7,v01,2011-05-30,26\n7,v11,2012-06-27,-1\n8,f,2011-01-13,19",
    "CDR.csv": """
        RID,VISCODE,EXAMDATE,CDGLOBAL,CDMEMORY,CDORIENT,CDJUDGE,CDCOMMUN,CDHOME,CDCARE
        7,v01,2011-05-30,0.5,1,0.5,0.5,0,0,0
        7,v11,2012-06-27,1,1,1,1,1,-1,0
    """,
    "ADASSCORES.csv": "RID,VISCODE,TOTAL11,TOTALMOD\n7,bl,9,14.67",
    "PTDEMOG.csv": "RID,PTGENDER,PTDOBMM,PTDOBYY,PTEDUCAT\n7,2,6,1940,14\n7,-4,6,1940,14",
    "APOERES.csv": "RID,APGEN1,APGEN2\n7,4,3",
    "UPENNBIOMK9_04_19_17.csv": "RID,VISCODE,EXAMDATE,ABETA,TAU,PTAU\n7,v03,2011-06-21,>1700,210,<8",
}
NEW = {
    "All_Subjects_DXSUM_05Mar2025.csv": """
        PTID,VISCODE,VISCODE2,EXAMDATE,DIAGNOSIS
        011_S_0007,v01,sc,2011-05-30,1
        011_S_0007,v03,bl,2011-06-20,2
        011_S_0007,v11,m12,2012-06-25,3
    """,
    "MMSE_05Mar2025.csv": "rid,viscode2,visdate,mmscore\n7,sc,2011-05-30,26",
    "CDR_05Mar2025 (1).csv": "RID,VISCODE2,VISDATE,CDGLOBAL,CDRSB\n7,sc,2011-05-30,0.5,2\n7,m12,2012-06-27,1,",
    "ADAS_05Mar2025.csv": "RID,VISCODE2,TOTSCORE,TOTAL13\n7,bl,9,14.67",
    "PTDEMOG_05Mar2025.csv": "RID,PTGENDER,PTDOB,PTEDUCAT\n7,2,06/1940,14",
    "APOERES_05Mar2025.csv": "RID,GENOTYPE\n7,3/4",
    "UPENNBIOMK_ROCHE_ELECSYS_05Mar2025.csv": """
        RID,VISCODE2,EXAMDATE,ABETA42,TAU,PTAU,COMMENT
        7,bl,2011-06-21,2210,210,,"Abeta42>1700, PTau<8"
    """,
}


def scan(day, description="MPRAGE", image="I1", subject="011_S_0012"):
    return {f"ADNI/{subject}/{description}/{day}_09_30_00.0/{image}/slice.dcm": ""}


def test_adnimerge(tmp_path):
    records, _ = imported(tmp_path, "adni", {"ADNIMERGE_14Oct2024.csv": ADNIMERGE})
    person = {"sex": "female", "education_years": 16}
    assert values(records["adni-12_m12"]) == person | {
        "date": "2011-03-25", "age": 72.2, "mmse": 22, "cdr_sb": 4.5, "label": "Dementia",
    }  # fmt: skip
    first = records["adni-12_bl"].visit
    assert (first.csf_abeta42.bound, first.csf_abeta42.value, first.csf_assay) == (">", 1700, "elecsys1")
    assert first.origins["mmse"] == "ADNIMERGE_14Oct2024.csv, row 2, column MMSE"
    assert first.origins.keys() == values(records["adni-12_bl"]).keys() - {"label"}
    assert records["adni-34_bl"].label is None  # the group at entry is not the diagnosis


@pytest.mark.parametrize("files", [OLD, NEW], ids=["old names", "new names"])
def test_source_tables(tmp_path, files):
    records, _ = imported(tmp_path, "adni", files)
    person = {"sex": "female", "education_years": 14, "apoe": "ε3/ε4"}
    csf = {"csf_abeta42": {"value": 1700, "bound": ">"}, "csf_ptau181": {"value": 8, "bound": "<"}}
    scores = {"mmse": 26, "cdr": 0.5, "cdr_sb": 2, "adas13": 14.67, "csf_ttau": {"value": 210}, "csf_assay": "elecsys1"}
    assert [values(record) for record in records.values()] == [
        person | csf | scores | {"date": "2011-06-20", "age": 71.0, "label": "MCI"},
        person | {"date": "2012-06-25", "age": 72.0, "cdr": 1, "label": "Dementia"},
    ]


def test_the_assay_goes_by_table_and_two_are_never_mixed(tmp_path):
    master = """
        RID,VISCODE,BATCH,ABETA,TAU,PTAU
        12,m12,UPENNBIOMK,150,90,30
        12,m12,MEDIAN,145,95,
        34,bl,MEDIAN,130,99,40
    """
    merge = ADNIMERGE.replace("300,31.5", "300,")
    records, dropped = imported(tmp_path, "adni", {"ADNIMERGE.csv": merge, "UPENNBIOMK_MASTER.csv": master})
    old, both = records["adni-12_m12"].visit, records["adni-34_bl"].visit
    assert (old.csf_abeta42.value, old.csf_assay) == (145, "alzbio3")
    assert (both.csf_abeta42.value, both.csf_ptau181, both.csf_assay) == (641.2, None, "elecsys1")
    assert "UPENNBIOMK_MASTER.csv, row 2, column BATCH" in dropped


def test_samples_join_by_date_and_minus_four_is_a_centiloid(tmp_path):
    pet = "RID,VISCODE,SCANDATE,CENTILOIDS\n12,v11,2011-04-20,-4\n34,v21,2012-05-02,80"
    plasma = "RID,VISCODE2,pT217_F\n12,bl,0.41\n34,bl,-4"
    files = {"ADNIMERGE.csv": ADNIMERGE, "UCBERKELEY_AMY_6MM.csv": pet, "UPENN_PLASMA_FUJIREBIO_QUANTERIX.csv": plasma}
    records, dropped = imported(tmp_path, "adni", files)
    assert [each.visit.amyloid_pet_centiloid for each in records.values()] == [None, -4, None]
    assert [each.visit.plasma_assay for each in records.values()] == ["lumipulse", None, None]
    assert "row adni-34 UCBERKELEY_AMY_6MM.csv, row 3: The nearest visit is 731 days away" in dropped


def test_a_bad_cell_costs_its_value_and_is_listed(tmp_path):
    mmse = "RID,VISCODE2,MMSCORE\n1,bl,31\n2,bl,28\n2,bl,25\n3,bl,27,1\n4,f,20\nx,bl,20\n5,bl,24\n5,bl,24"
    records, dropped = imported(tmp_path, "adni", {"MMSE.csv": mmse, "MOCA.csv": "RID,VISCODE2,CUBE\n", "NPI.csv": ""})
    assert {name: each.visit.mmse for name, each in records.items() if each.visit.mmse} == {"adni-5_bl": 24}
    for line in (
        'value adni-1 MMSE.csv, row 2, column MMSCORE: "31" is impossible',
        "visit adni-1 MMSE.csv, row 2: adni-1_bl has no value",
        "MMSE.csv, row 3: It disagrees with MMSE.csv, row 4 about mmse",
        "MMSE.csv, row 5: It has more or fewer cells",
        '"f" is a failed screening',
        '"x" is not an id of this study',
        "MOCA.csv: It has no column MOCA",
        "NPI.csv is not a table that emad reads",
    ):
        assert line in dropped


def test_each_visit_takes_its_nearest_t1_within_the_window(tmp_path):
    files = {"ADNIMERGE.csv": ADNIMERGE}
    files |= scan("2010-03-01", "MPRAGE_Repeat", "I2") | scan("2010-03-01", image="I3") | scan("2010-05-01", image="I4")
    files |= scan("2010-03-15", "Axial_FLAIR", "I5") | scan("2011-06-24", image="I6")
    files |= scan("2010-03-15", subject="011_S_0099")
    records, dropped = imported(tmp_path, "adni", files)
    assert [(each.scan and each.scan.name, each.scan_gap_days) for each in records.values()] == [
        ("I3", -14), (None, None), (None, None),
    ]  # fmt: skip
    for line in ("I2: Visit adni-12_bl uses", "I4: Visit", "I5: Its description", "I6: The nearest visit is 91 days"):
        assert line in dropped
    assert "scan adni-99" in dropped
    (tmp_path / "cohort.jsonl").unlink()
    listed = {"scans.csv": "id,date,scan,series\n011_S_0012,2010-04-01,own.zip,7", "own.zip": ""}
    records, _ = imported(tmp_path, "adni", listed, window_days=91)
    assert [(each.scan and each.scan.name, each.series) for each in records.values()][:2] == [
        ("own.zip", 7),
        ("I6", None),
    ]


def test_a_listed_scan_with_a_doubtful_date_joins_no_visit(tmp_path):
    files = {"ADNIMERGE.csv": ADNIMERGE, "scans.csv": "id,date,scan\n34,01/02/2019,a.nii", "a.nii": ""}
    records, dropped = imported(tmp_path, "adni", files)
    assert (records["adni-34_bl"].scan, "row adni-34 scans.csv, row 2, column date" in dropped) == (None, True)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"ADNIMERGE.csv": ADNIMERGE, "old/ADNIMERGE_01Jan2020.csv": ADNIMERGE}, "both ADNIMERGE. Keep one"),
        ({"aibl_mmse_01-Jun-2018.csv": "RID,VISCODE,MMSCORE\n1,bl,30"}, "No table of visits is in .*DXSUM"),
        ({"MMSE.csv": ""}, "MMSE.csv is empty"),
        ({"MMSE.csv": "ID,VISCODE,MMSCORE\n1,bl,30"}, "has no column RID or PTID"),
        ({"MMSE.csv": "RID,VISCODE,MMSCORE,mmscore\n1,bl,30,2"}, "two columns named mmscore"),
        ({"MMSE.csv": "RID,VISCODE,MMSCORE\nOAS1_0001,bl,30"}, "No visit of adni could be read.*row 2"),
        ({"MMSE.csv": 'RID,VISCODE,MMSCORE\n1,"bl,30\n2,bl,30'}, "MMSE.csv cannot be split"),
    ],
)
def test_refusals_write_nothing(tmp_path, files, cause):
    with pytest.raises(EmadError, match=cause):
        imported(tmp_path, "adni", files)
    assert [path.name for path in tmp_path.iterdir()] == ["download"]


DXSUM = {"DXSUM.csv": "RID,VISCODE2,EXAMDATE,DIAGNOSIS\n12,bl,2018-05-01,2\n12,m12,2019-05-01,2"}


def test_the_window_runs_from_the_nearest_row_of_tests(tmp_path):
    files = DXSUM | scan("2018-01-10") | scan("2019-10-01", image="I2")
    files["MMSE.csv"] = "RID,VISCODE2,VISDATE,MMSCORE\n12,sc,2018-01-10,27"
    files["UCBERKELEY_AMY_6MM.csv"] = "RID,VISCODE,SCANDATE,CENTILOIDS\n12,sc,2018-01-12,70\n12,m12,2019-07-20,80"
    first, second = imported(tmp_path, "adni", files)[0].values()
    assert (str(first.visit.date), first.scan.name, first.scan_gap_days) == ("2018-05-01", "I1", 0)
    assert (first.visit.amyloid_pet_centiloid, second.visit.amyloid_pet_centiloid, second.scan) == (70, 80, None)


def test_a_code_does_not_carry_a_sample_or_scan_past_the_window(tmp_path):
    files = DXSUM | {
        "UCBERKELEY_AMY_6MM.csv": "RID,VISCODE,SCANDATE,CENTILOIDS\n12,bl,2019-04-20,80",
        "UPENNBIOMK9.csv": "RID,VISCODE,EXAMDATE,ABETA\n12,bl,2018-11-01,700",
        "scans.csv": "id,visit,date,scan\n12,bl,2019-04-20,a.nii",
        "a.nii": "",
    }
    records, dropped = imported(tmp_path, "adni", files)
    assert [
        (each.visit.amyloid_pet_centiloid, each.visit.csf_abeta42, each.scan_gap_days) for each in records.values()
    ] == [
        (None, None, None),
        (80, None, -11),
    ]
    assert "UPENNBIOMK9.csv, row 2: The nearest visit is 181 days away" in dropped


@pytest.mark.parametrize(
    ("births", "age"),
    [
        (["Apr-41,1941"], 76.8),
        (["Apr-41,1941-01-01"], 76.8),
        (["04/1941,1941", ",1941"], 77.0),
        ([",1941-01-01", "04/1941,1941-01-01"], 77.0),
        (["04/1941,1941", ",1942"], None),
        (["4/17/1941,"], None),
    ],
)
def test_age_is_from_the_finest_readable_birth_which_is_never_quoted(tmp_path, births, age):
    table = "RID,PTDOB,PTDOBYY\n" + "\n".join(f"12,{birth}" for birth in births)
    records, dropped = imported(tmp_path, "adni", DXSUM | {"PTDEMOG.csv": table})
    assert records["adni-12_bl"].visit.age == age
    assert "41" not in dropped


def test_an_unreadable_cell_gives_way_to_the_next_column(tmp_path):
    records, dropped = imported(tmp_path, "adni", DXSUM | {"APOERES.csv": "RID,GENOTYPE,APGEN1,APGEN2\n12,4-Mar,3,4"})
    assert records["adni-12_bl"].visit.apoe == "ε3/ε4"
    assert "column APGEN1+APGEN2 is used instead" in dropped


@pytest.mark.parametrize(("flag", "centiloid"), [(2, 88), (1, 88), (0, None), (-1, None), (-2, None)])
def test_a_pet_scan_that_failed_quality_control_is_left_out(tmp_path, flag, centiloid):
    pet = f"RID,VISCODE2,SCANDATE,qc_flag,CENTILOIDS\n12,bl,2018-05-03,{flag},88"
    records, dropped = imported(tmp_path, "adni", DXSUM | {"UCBERKELEY_AMY_6MM.csv": pet})
    assert records["adni-12_bl"].visit.amyloid_pet_centiloid == centiloid
    assert ("quality control" in dropped) == (centiloid is None)


def test_tables_that_disagree_are_listed(tmp_path):
    merge = "RID,VISCODE,DX,MMSE\n12,bl,MCI,27\n12,m12,CN,28"
    files = DXSUM | {"ADNIMERGE.csv": merge, "MMSE.csv": "RID,VISCODE2,MMSCORE\n12,sc,27\n12,m12,22"}
    records, dropped = imported(tmp_path, "adni", files)
    assert (records["adni-12_m12"].label, records["adni-12_m12"].visit.mmse) == ("MCI", 22)
    assert [line for line in dropped.splitlines() if line.startswith("value")] == [
        "value adni-12 ADNIMERGE.csv, row 3: It gives label CN, and DXSUM.csv, row 3 gives label MCI, which is used.",
        "value adni-12 ADNIMERGE.csv, row 3: It gives mmse 28, and MMSE.csv, row 3 gives mmse 22, which is used.",
    ]


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ("MPRAGE", "MPR__GradWarp"),
        ("MPR__GradWarp", "MPR__GradWarp__B1_Correction"),
        ("MPR__GradWarp__B1_Correction", "MPR__GradWarp__B1_Correction__N3__Scaled"),
        ("MPR__GradWarp__N3__Scaled", "MT1__GradWarp__N3m"),
        ("MPR-R__GradWarp__N3", "MPR__GradWarp__N3"),
        ("Accelerated_MPRAGE_ND", "Sagittal_MPRAGE"),
    ],
)
def test_among_a_days_scans_the_most_corrected_is_used(tmp_path, worse, better):
    records, _ = imported(tmp_path, "adni", DXSUM | scan("2018-05-01", worse) | scan("2018-05-01", better, "I2"))
    assert records["adni-12_bl"].scan.name == "I2"


def test_blood_tests_and_questionnaires_are_read_and_plasma_is_never_taken_for_csf(tmp_path):
    files = {
        "UPENN_PLASMA_FUJIREBIO_QUANTERIX.csv": "RID,VISCODE2,pT217_F,AB42_F,pT217_AB42_F,NfL_Q,NfL_F,ABETA42\n"
        "12,bl,0.41,28,0.0146,19.5,31,28",
        "GDSCALE_01Jan2025.csv": "RID,VISCODE2,GDTOTAL\n12,sc,6",
        "NPIQ_01Jan2025.csv": "RID,VISCODE2,NPISCORE\n12,bl,3",
    }
    records, dropped = imported(tmp_path, "adni", DXSUM | files)
    visit = records["adni-12_bl"].visit
    plasma = (visit.plasma_ptau217, visit.plasma_abeta42, visit.plasma_ptau217_abeta42, visit.plasma_nfl)
    assert [reading.value for reading in plasma] == [0.41, 28, 0.0146, 19.5]
    assert (visit.plasma_assay, visit.csf_abeta42, visit.gds15, visit.npi_q) == ("lumipulse", None, 6, 3)
    assert "column NfL_F: Not read" in dropped
