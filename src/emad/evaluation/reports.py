"""`emad evaluate reports`: what the checker lets through, on cases that the shipped model was not trained on."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emad.anatomy.scaling import Scaling
from emad.case import Case
from emad.clinical.cutoffs import Cutoffs
from emad.evaluation.tables import Table
from emad.evaluation.unseen import cases_of, clinic_cases
from emad.language.rewards import is_faultless
from emad.model.folder import ModelFolder
from emad.pipeline.reporter import Reporter
from emad.pipeline.writer import Writer, Written
from emad.training.config import read_config
from emad.training.people import People

logger = logging.getLogger(__name__)
_BATCH = 50


def evaluate_reports(data: Path, model: Path | None, count: int, save: Path | None) -> Table:
    reporter, config = Reporter(ModelFolder.open(model), Cutoffs.read()), read_config("small")
    people = People.read(config, data, reporter.folder.read("scaling", Scaling))
    real = [record for record in people.records if record.fold == config.data.held_out_fold][:count]
    cases = [*cases_of(real, people, reporter.norms), *clinic_cases(people, reporter.norms, count - len(real))]
    written = write_all(reporter.writer, cases)
    if save:
        reports = (reporter.assembled(case.visit, each, ()) for case, each in zip(cases, written, strict=True))
        save.write_text("".join(report.model_dump_json() + "\n" for report in reports), encoding="utf-8")
    groups = {
        "real": written[: len(real)],
        "simulated, one visit": [each for each in written[len(real) :] if not each.assessment.history],
        "simulated, with an earlier visit": [each for each in written if each.assessment.history],
        "all": written,
    }
    rows = [[f"{name} ({len(each)})", *_metrics(each)] for name, each in groups.items() if each]
    return Table("Reports", ["Cases", "Drafts faultless", "Released sentences", "By the model"], rows)


def write_all(writer: Writer, cases: Sequence[Case]) -> list[Written]:
    logger.info("Writing %d reports", len(cases))
    return [each for start in range(0, len(cases), _BATCH) for each in writer.write(cases[start : start + _BATCH])]


def _metrics(results: Sequence[Written]) -> list[str]:
    faultless = [is_faultless(each.draft, each.assessment) for each in results]
    by_model = [sentence.author == "model" for written in results for sentence in written.sentences]
    return [f"{np.mean(faultless):.1%}", str(len(by_model)), f"{np.mean(by_model):.1%}"]
