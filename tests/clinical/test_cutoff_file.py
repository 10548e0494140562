"""A laboratory's own file of cut-offs: what it overrides, the markers and tests that it adds, and its refusals."""

import pytest
from clinical.builders import assess, rated

from emad.clinical.cutoffs import Cutoffs, own_cutoffs
from emad.core.errors import ClinicalError
from emad.core.visit import Reading

ABETA = {"id": "csf_abeta42", "assay": "innotest", "abnormal": "< 550"}
NFL = {"id": "nfl", "name": "Serum NfL", "unit": "pg/mL", "marker": "N", "abnormal": "> 20"}


@pytest.fixture
def read(tmp_path):
    def written(*rules):
        tables = [{"source": "Our laboratory"} | rule for rule in rules]
        rows = [["[[cutoff]]", *(f"{k} = {v!r}" for k, v in table.items() if v is not None)] for table in tables]
        (tmp_path / "lab.toml").write_text("\n".join("\n".join(each) for each in rows), encoding="utf-8-sig")
        return Cutoffs.with_defaults(own_cutoffs(tmp_path / "lab.toml"))

    return written


def test_it_rates_an_assay_that_has_no_default(read):
    item = rated(read(ABETA), csf_assay="innotest", csf_abeta42=400)["csf_abeta42"]
    rule = "abnormal < 550; borderline within 5% of it (innotest)"
    assert (item.status, item.cutoff, item.cutoff_source) == ("abnormal", rule, "Our laboratory")


def test_it_outranks_one_default_and_leaves_the_others(read):
    cutoffs = read(ABETA | {"assay": "Elecsys", "abnormal": "< 1100"})
    items = rated(cutoffs, csf_assay="elecsys", csf_abeta42=1040, csf_ptau181=40)
    assert (items["csf_abeta42"].status, items["csf_ptau181"].status) == ("abnormal", "abnormal")
    assert rated(cutoffs, csf_assay="lumipulse", csf_abeta42=1040)["csf_abeta42"].status == "normal"


@pytest.mark.parametrize(("value", "status"), [(0.18, "normal"), (0.25, "borderline"), (0.4, "abnormal")])
def test_it_can_give_a_grey_zone(read, value, status):
    cutoffs = read({"id": "plasma_ptau217", "assay": "lumipulse", "abnormal": "> 0.34", "grey_zone": [0.22, 0.34]})
    assert rated(cutoffs, plasma_assay="Lumipulse", plasma_ptau217=value)["plasma_ptau217"].status == status


@pytest.mark.parametrize(("value", "marker"), [(10, "unknown"), (20.5, "borderline"), (35, "positive")])
def test_a_new_marker_counts_towards_its_group(read, value, marker):
    case = assess(cutoffs=read(NFL), markers={"nfl": Reading(value=value)})
    assert (case.items["nfl"].name, case.items["nfl"].unit, case.biomarkers.N) == ("Serum NfL", "pg/mL", marker)


def test_an_own_marker_may_have_the_id_of_a_newer_variable(read):
    cutoffs = read(NFL | {"id": "plasma_nfl"}, {"id": "iadl", "name": "IADL of 31", "abnormal": "> 9"})
    markers = {"plasma_nfl": Reading(value=30), "iadl": Reading(value=3)}
    case = assess(cutoffs=cutoffs, age=80, moca=20, markers=markers)
    assert (case.items["plasma_nfl"].name, case.biomarkers.N) == ("Serum NfL", "positive")
    assert case.staging.provisional


@pytest.mark.parametrize(("points", "allowed"), [(30, ("CN",)), (15, ("MCI",)), (4, ("MCI", "Dementia"))])
def test_an_own_test_counts_towards_the_stage(read, points, allowed):
    cutoffs = read({"id": "fcsrt", "name": "FCSRT", "test": "yes", "abnormal": "< 18", "marked": "< 5"})
    assert assess(cutoffs=cutoffs, faq=0, markers={"fcsrt": Reading(value=points)}).staging.allowed == allowed


def test_an_own_cutoff_for_a_test_keeps_the_default_for_marked_impairment(read):
    items = [rated(read({"id": "moca", "abnormal": "< 26"}), moca=points)["moca"] for points in (25, 13)]
    assert [(item.status, item.marked) for item in items] == [("abnormal", False), ("abnormal", True)]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([ABETA | {"abnormal": "550"}], 'write it like "< 980"'),
        ([ABETA | {"abnormal": "> 550"}], "wrong way round"),
        ([ABETA | {"assay": None}], "needs its `assay`"),
        ([ABETA | {"assay": "homemade"}], "must be one of"),
        ([ABETA | {"unit": "ng/mL"}], "fixed name, marker and unit"),
        ([ABETA | {"marker": "T"}], "fixed name, marker and unit"),
        ([ABETA | {"grey_zone": [600, 500]}], "from the lower value to the higher"),
        ([ABETA | {"source": None}], "cutoff 1 source"),
        ([NFL, ABETA | {"threshold": 3}], "cutoff 2 threshold"),
        ([ABETA, ABETA | {"assay": "INNOTEST"}], "two cut-offs"),
        ([{"id": "moca", "abnormal": "< 23", "assay": "paper"}], "takes no `assay`"),
        ([{"id": "mmse", "abnormal": "< 27"}], "part of the staging table"),
        ([{"id": "age", "abnormal": "> 80"}], "cannot have a cut-off"),
        ([{"id": "csf_assay", "abnormal": "> 1"}], "cannot have a cut-off"),
        ([NFL | {"name": None}], "needs a `name`"),
        ([NFL | {"id": "Serum NfL"}], "cutoff 1 id"),
        ([NFL | {"id": "date"}], "reserved"),
        ([NFL | {"id": "mmse_change"}], "reserved"),
        ([NFL | {"id": "hippocampus_left"}], "reserved"),
        ([NFL | {"id": "hippocampal_asymmetry"}], "reserved"),
    ],
)
def test_refusals_name_the_file_and_the_fault(read, rules, message):
    with pytest.raises(ClinicalError, match=r"lab\.toml") as refusal:
        read(*rules)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot be read"), (b"id: mmse", "not UTF-8 TOML"), (b"\xff\xfe#", "not UTF-8 TOML")],
)
def test_an_unreadable_file_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "lab.toml").write_bytes(content)
    with pytest.raises(ClinicalError, match=message):
        Cutoffs.with_defaults(own_cutoffs(tmp_path / "lab.toml"))


def test_an_empty_file_gives_the_shipped_cutoffs(read):
    assert read() == Cutoffs.with_defaults()
