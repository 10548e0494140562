"""The stages given to BrainLat's people, who have a screening test and no CDR: by one model, or out of fold."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from emad.anatomy.norms import Norms
from emad.clinical.assessment import Assessment
from emad.cohorts.cases import case_of
from emad.cohorts.open_data import BRAINLAT, BRAINLAT_GROUPS, BRAINLAT_TABLE, brainlat_groups, read_brainlat
from emad.cohorts.records import Record
from emad.core.report import STAGES
from emad.evaluation.paper.cross_validation import fold_run
from emad.evaluation.result_table import Table
from emad.model.config import NetworkConfig
from emad.model.estimator import Estimator
from emad.model.folder import ModelFolder
from emad.pipeline.estimate import estimate
from emad.training.config import read_config
from emad.training.run import Run

_OUTCOMES = (*STAGES, "MCI or dementia", "Any stage")


def brainlat_tables(data: Path, model: Path | None) -> list[Table]:
    """`emad evaluate staging`: everyone, and then those whom the `small` preset does not train on.

    Who is called impaired depends on the rules alone, so for that the first table is as fair as the second.
    """
    folder, held_out_fold = ModelFolder.open(model), read_config("small").data.held_out_fold
    network = folder.read("network", NetworkConfig)
    records = read_brainlat(data / BRAINLAT_TABLE)
    unseen = [each for each in records if each.fold == held_out_fold or not network.knows_age(each.visit.age)]
    return [
        _table(title, _assessed(people, folder), data / BRAINLAT_TABLE)
        for title, people in (("BrainLat, everyone", records), ("BrainLat, people left out of training", unseen))
    ]


def out_of_fold_table(run: Run, folds: Sequence[int]) -> Table:
    """Each person is staged with the estimator that was trained without their fold."""
    records = [each for each in run.everyone.records if each.study == BRAINLAT]
    assessed: dict[str, Assessment] = {}
    for fold in folds:
        assessed |= _assessed([each for each in records if each.fold == fold], fold_run(run, fold).folder)
    return _table("BrainLat, out of fold", assessed, run.data / str(run.config.data.brainlat))


def _assessed(records: Sequence[Record], folder: ModelFolder) -> dict[str, Assessment]:
    """By person."""
    estimator, network = Estimator.load(folder), folder.read("network", NetworkConfig)
    norms, assessed = folder.read("norms", Norms), {}
    for record in records:
        case = case_of(record, norms)
        opinion = estimate(estimator, case).opinion if network.knows_age(record.visit.age) else None
        assessed[record.person] = Assessment.of(case.evidence, case.framework, opinion)
    return assessed


def _table(title: str, assessed: dict[str, Assessment], table: Path) -> Table:
    groups, rows = brainlat_groups(table), []
    for group in BRAINLAT_GROUPS.values():
        people = [found for person, found in assessed.items() if groups[person] == group]
        outcomes = Counter(map(_outcome, people))
        impaired = sum(person.staging.is_impaired for person in people)
        counts = [str(outcomes[outcome]) for outcome in _OUTCOMES]
        rows.append([f"{group} ({len(people)})", f"{impaired} ({impaired / len(people):.0%})", *counts])
    return Table(title, ["BrainLat", "Called impaired", *_OUTCOMES], rows)


def _outcome(person: Assessment) -> str:
    if person.stage != "Undetermined":
        return person.stage
    return "MCI or dementia" if person.staging.is_impaired else "Any stage"
