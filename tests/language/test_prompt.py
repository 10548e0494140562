"""What the networks are shown of a case, and what is kept from them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from clinical.builders import norms

from emad.clinical.cutoffs import Cutoff
from emad.cohorts.cases import case_of, case_with_mishaps
from emad.cohorts.records import Record
from emad.cohorts.simulate import every_combination
from emad.core.visit import Visit
from emad.language.prompt import distances
from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder
from emad.model.inputs import DISTANCES
from emad.training.config import read_config

RELEASED = Path(__file__).parents[1] / "data" / "stored" / "model-2"


def case(cutoffs=(), **values):
    return case_of(Record(person="one", visit=Visit(age=70, **values), cutoffs=cutoffs), norms())


@pytest.fixture(scope="module")
def small():
    return read_config("small").network


@pytest.mark.parametrize("preset", ["small", "medium", "paper"])
def test_the_prompt_holds_no_status_marker_estimate_or_conclusion(preset):
    """All that the criteria conclude follows from these fields, so a prompt that ignores them holds none of it."""
    network, random = read_config(preset).network, np.random.default_rng(0)
    for record in every_combination(60, norms(), seed=3):
        given = case_with_mishaps(record, norms(), None, random)
        for status in ("normal", "abnormal", "unrated"):
            rating = {"status": status, "marked": status == "abnormal", "near_limit": True, "direction": None}
            rating |= {"cutoff": status, "cutoff_source": None, "marker": None, "impaired_before": True}
            rerated = tuple(item.model_copy(update=rating) for item in given.evidence)
            assert replace(given, evidence=rerated).inputs(network) == given.inputs(network)


def test_a_line_is_an_id_with_its_word_and_its_value(small):
    inputs = case(mmse=22, cdr=0.5, onset="gradual").inputs(small)
    assert inputs.lines == [("age", -0.5), ("onset gradual", 0), ("mmse", -1), ("cdr 0.5", 0)]
    assert inputs.instruction == "<sMRI><clinical>Criteria: nia-aa-2018\n"
    assert {len(row) for row in inputs.distances} == {DISTANCES}


def test_distances_are_from_each_limit_and_positive_on_the_worse_side():
    (_, mmse), (_, faq) = case(mmse=23).evidence, case(faq=7).evidence
    # The MMSE: impaired from 23, borderline from 26 to 24, marked from 20, and the criteria's 24.
    assert distances(mmse)[1::4] == [0, 1, 1, -1, 1]
    assert distances(mmse)[7] == pytest.approx(np.tanh(2 * (26 - 23) / 26))
    # The FAQ: abnormal from 6, with no borderline range; function is doubtful from 6 and lost from 9.
    assert (distances(faq)[0::4], distances(faq)[1::4]) == ([1, 0, 0, 1, 1], [1, 0, 0, 1, -1])


def test_no_network_is_shown_the_clinicians_stage_or_a_users_own_words(small):
    gfap = Cutoff(id="gfap", name="GFAP", abnormal="> 200", marker="N", source="a laboratory")
    more = case((gfap,), mmse=22, clinical_stage="Dementia", markers={"gfap": {"value": 300}})
    assert more.inputs(small) == case(mmse=22).inputs(small)
    assert ("plasma_assay", 0) in case(plasma_assay="Ward 7's kit").inputs(small).lines


def test_the_estimator_is_not_shown_what_only_simulation_could_teach_it(small):
    with_more = case(mmse=22, ace3=60, iadl=3, gds15=9)
    assert with_more.for_estimate().inputs(small) == case(mmse=22).for_estimate().inputs(small)


def test_the_estimator_of_a_released_folder_reads_the_lines_that_it_was_trained_on():
    released = ModelFolder(RELEASED).read("network", NetworkConfig)
    lines = [text for text, _ in case(mmse=22, csf_assay="elecsys1").inputs(released).lines]
    assert lines == ["age unrated", "mmse abnormal 22", "csf_assay elecsys", "A_unknown", "T_unknown", "N_unknown"]
