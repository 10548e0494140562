"""Checks before training: refuses settings, data and rewards that would leak test people, or fail hours into a run."""

import logging
from collections import Counter
from collections.abc import Sequence

from emad.anatomy.norms import Norms
from emad.anatomy.scaling import Scaling
from emad.anatomy.windows import encoder_image
from emad.catalogue.variables import VARIABLES
from emad.cohorts.cases import case_of, paid_sentences, target_of
from emad.cohorts.split import check_split
from emad.core.errors import ModelError
from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder
from emad.model.hub import check_access
from emad.training.config import FROM_LABEL_MAPS, Config
from emad.training.grpo import built_in_rewards
from emad.training.loop import accelerator
from emad.training.nli_reward import load_nli
from emad.training.people import People, first_visits
from emad.training.run import Run

logger = logging.getLogger(__name__)

_REPORTS_TRIED = 200


def check_run(run: Run, names: Sequence[str]) -> str | None:
    """Refuse what can be refused before anything is written. Returns the split's checksum, if a stage reads people."""
    processes, model = accelerator().num_processes, ModelFolder(run.out / "model")
    settings = {name: getattr(run.config, name, None) for name in names}
    if "pretrain" in names and run.config.network.has_stem:
        settings["pretrain.volumes"] = run.config.pretrain.volumes
    for name, stage in settings.items():
        if stage and stage.schedule.parts % processes:
            raise ModelError(f"{name}: `parts` must be a multiple of the {processes} processes.")
    if set(names) <= set(FROM_LABEL_MAPS):
        return None
    continues_network = not set(names) <= {*FROM_LABEL_MAPS, "norms"} and (model.path / "network.json").exists()
    if continues_network and model.read("network", NetworkConfig) != run.config.network:
        raise ModelError(f"{model.path} holds a network of other settings. Train into another folder.")
    people = People.read(run.config, run.data, ModelFolder.open().read("scaling", Scaling))
    logger.info("%s. Protocol: %s", _check_people(people, run.config), run.config.protocol)
    if {"pretrain", "language", "sft"}.intersection(names):
        for pretrained in filter(None, (people.network.text_encoder.pretrained, people.network.decoder.pretrained)):
            check_access(pretrained)
        _check_written_reports(people, ModelFolder.open().read("norms", Norms))
    if "grpo" in names:
        _check_rewards(run)
    return people.split


def _check_people(people: People, config: Config) -> str:
    """Refuse data that would leak, or fail hours into a run. Returns a line that sums up the training data."""
    check_split(people.records)
    training = people.outside(fold := config.data.held_out_fold)
    if unknown := [name for name in config.data.label_defining if name not in VARIABLES]:
        raise ModelError(f"data.label_defining: {unknown[0]} is not a clinical variable.")
    for setting, number in (("held_out_fold", fold), ("validation_fold", config.data.validation_fold)):
        if number is not None and number not in people.folds:
            raise ModelError(f"data.{setting}: no labelled person of the trained ages is in fold {number}.")
    labels = Counter(record.label for record in first_visits(training.labelled))
    if len(training.folds) < 2 or "CN" not in labels or len(labels) < 2:
        raise ModelError(
            "Training needs real people of the trained ages, CN and impaired, in two or more folds besides the "
            f"held-out one. There are {labels.total()} such people, in {len(training.folds)} folds."
        )
    files = (record.images or record.slabs for record in people.records if people.has_image(record))
    if absent := [file for file in files if file and not file.is_file()]:
        raise ModelError(f"{len(absent)} prepared scans are missing, such as {absent[0]}. Import the cohort again.")
    image = next((people.image(record) for record in training.records if people.has_image(record)), None)
    if image is None and config.pretrain.real_share:
        raise ModelError("No training person has a scan. To pretrain on text alone, set pretrain.real_share = 0.")
    if image is not None and (shape := encoder_image(image).shape) != people.network.image_shape:
        raise ModelError(f"network.image_shape must be {list(shape)} for the view {people.network.view}.")
    counts = ", ".join(f"{count} {label}" for label, count in sorted(labels.items()))
    return f"Training on {len(training.records)} visits in folds {training.folds}. Labelled people: {counts}"


def _check_written_reports(people: People, norms: Norms) -> None:
    """Says how much of them the references keep. Refuses free prose under the closed reader."""
    written = [record for record in people.records if record.report]
    if not written:
        return
    tried = written[:: max(len(written) // _REPORTS_TRIED, 1)]
    targets = [target_of(record, case_of(record, norms).shown(people.network), people.network) for record in tried]
    kept = sum(len(paid_sentences(*pair, people.network)) for pair in zip(tried, targets, strict=True))
    share = kept / sum(len(record.report or ()) for record in tried)
    if people.network.reader == "closed" and share < 0.25:
        raise ModelError(
            f"The closed reader would reward and release only {share:.0%} of the written reports' sentences. "
            'For free prose, set network.reader = "free".'
        )
    logger.warning("The references keep %.0f%% of the written sentences. Rules write the rest.", 100 * share)


def _check_rewards(run: Run) -> None:
    weights, known = run.config.grpo.rewards, [*built_in_rewards(run, run.config.grpo), *run.rewards]
    if unknown := [name for name in weights if name not in known]:
        raise ModelError(f"grpo.rewards: there is no reward {unknown[0]}. The rewards are {', '.join(known)}.")
    if unweighted := [name for name in run.rewards if name not in weights]:
        raise ModelError(f"The reward {unweighted[0]} needs a weight under grpo.rewards.")
    if not any(weights.values()):
        raise ModelError("grpo.rewards: every weight is zero.")
    if weights.get("consistency"):
        load_nli(run.config.grpo.nli)
