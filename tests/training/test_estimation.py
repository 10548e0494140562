"""The estimator in training: the priors of a study without MCI, and running on another device than the decoder."""

import math

import pytest

from emad.case import Case
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.cohorts.records import Record
from emad.core.visit import Visit
from emad.model.config import NetworkConfig
from emad.model.estimator import Estimator
from emad.model.folder import ModelFolder
from emad.training.estimator import prior_shifts
from emad.training.people import studies_without_mci


def study(name, **counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    return [Record(person=f"{name}{n}", study=name, label=label, visit=Visit()) for n, label in enumerate(labels)]


def test_a_study_without_mci_says_nothing_of_mci_or_of_how_common_dementia_is():
    records = [*study("all", CN=4, MCI=3, Dementia=1), *study("two", CN=2, Dementia=3), *study("csf", CN=9, Impaired=1)]
    assert prior_shifts(records) == {"two": pytest.approx([math.log(2 / 4), -math.inf, math.log(3 / 1)])}


def test_a_cohort_with_no_mci_at_all_is_trained_on_as_it_is():
    assert not studies_without_mci(study("two", CN=2, Dementia=3))


def test_the_estimator_runs_on_its_own_device_when_the_decoder_is_on_another():
    folder = ModelFolder.open(device="cpu")
    visit = Visit(age=75, mmse=24)
    case = Case(visit, tuple(clinical_evidence(visit, Cutoffs.with_defaults())), "nia-aa-2018")
    inputs = case.inputs(folder.read("network", NetworkConfig))
    assert Estimator.load(folder).to("meta")([inputs]).device.type == "meta"
