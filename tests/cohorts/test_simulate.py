"""Simulated cases: what they cover, and the cohort file with their reference reports."""

import numpy as np

from emad.catalogue.variables import TESTS, VARIABLES
from emad.cohorts.cases import case_of, write_simulated
from emad.cohorts.records import read_records
from emad.cohorts.simulate import every_combination, simulated


def test_2048_cases_cover_the_combinations_of_present_and_absent_data(reporter):
    def present(record):
        given = record.visit.model_dump(exclude_none=True)
        kinds = ("apoe", ("faq", "iadl", "independent"), ("amyloid", "tau_pet", "fdg", "dat_"), "plasma", "cdr", TESTS)
        found = [any(name.startswith(kind) for name in given) for kind in kinds]
        return (*found, record.volumes_ml is not None, record.prior is not None)

    assert len({present(record) for record in every_combination(2048, reporter.norms, 0)}) == 2**8


def test_every_clinical_variable_is_simulated_so_that_the_decoder_learns_it(reporter):
    random = np.random.default_rng(0)
    cases = [case_of(simulated("one", reporter.norms, random), reporter.norms) for _ in range(300)]
    assert VARIABLES.keys() <= {item.id for case in cases for item in case.evidence}


def test_a_cohort_file_reads_back_with_its_references_and_is_the_same_each_time(tmp_path):
    for name in "ab":
        write_simulated(tmp_path / name, 20, 3, None)
    records = read_records(tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert len(records) == 20 and all(record.simulated for record in records)
    assert all({line.section for line in r.report} == {"Reasoning", "Diagnosis", "Confidence"} for r in records)


def test_a_reference_says_nothing_of_an_earlier_visit_which_the_networks_are_not_shown(tmp_path):
    write_simulated(tmp_path / "cohort.jsonl", 20)
    followed = [record for record in read_records(tmp_path / "cohort.jsonl") if record.prior]
    cited = {name for record in followed for line in record.report for name in line.evidence}
    over_visits = {name for name in cited if name.endswith(("_change", "_trend"))} - {"behaviour_change"}
    assert "mmse" in cited and not over_visits
