from pathlib import Path

import pytest
from clinical.builders import norms

from emad.clinical.assessment import Assessment
from emad.clinical.cutoffs import Cutoff
from emad.cohorts.cases import case_of
from emad.cohorts.records import Record
from emad.core.visit import Visit
from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder
from emad.training.config import read_config

RELEASED = Path(__file__).parents[1] / "data" / "stored" / "model-2"


def case(cutoffs=(), **values):
    return case_of(Record(person="one", visit=Visit(age=70, **values), cutoffs=cutoffs), norms())


def prompt(of, network):
    return of.prompt(network, Assessment.of(of.evidence, of.framework))


def shown(inputs):
    return {text.split()[0] for text, _ in inputs.lines}


@pytest.fixture(scope="module")
def small():
    return read_config("small").network


def test_a_model_of_the_last_release_is_shown_only_what_it_was_trained_on(small):
    released = ModelFolder(RELEASED).read("network", NetworkConfig)
    with_new_measures = case(mmse=22, ace3=60, gds15=9)
    assert shown(prompt(with_new_measures, small)) - shown(prompt(with_new_measures, released)) == {"ace3", "gds15"}
    assert prompt(with_new_measures, released) == prompt(case(mmse=22), released)


def test_the_estimator_is_not_shown_what_only_simulation_could_teach_it():
    assert case(mmse=22, ace3=60, iadl=3, gds15=9).for_estimate().inputs() == case(mmse=22).for_estimate().inputs()


def test_the_small_decoder_is_told_each_conclusion_with_what_its_sentence_lists(small):
    told = prompt(case(mmse=22, cdr=0.5, faq=2, gds15=9, decline=True), small).instruction
    assert " stage_consistent MCI " in told and " flag_depression{gds15} " in told and "history" not in told


def test_a_conclusion_that_lists_a_users_own_marker_is_left_to_the_rules(small):
    gfap = Cutoff(id="gfap", name="GFAP", abnormal="> 200", marker="N", source="a laboratory")
    assert "neurodegeneration" in prompt(case(fdg_pet="occipital"), small).instruction
    both = case((gfap,), fdg_pet="occipital", markers={"gfap": {"value": 300}})
    assert "neurodegeneration" not in prompt(both, small).instruction


def test_a_users_name_for_an_assay_reaches_no_network(small):
    assert ("plasma_assay", 0) in prompt(case(plasma_assay="Ward 7's kit"), small).lines
