"""`emad evaluate reports` and `networks`: what each network adds to the shipped model's reports on unseen cases."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from emad.anatomy.norms import Norms
from emad.anatomy.scaling import Scaling
from emad.case import Case
from emad.clinical.assessment import Assessment
from emad.core.errors import ModelError
from emad.evaluation.result_table import Table
from emad.evaluation.unseen import cases_of, clinic_cases
from emad.language.gate import release, screen
from emad.language.write.draft import reader_named
from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder
from emad.model.inputs import DECODER
from emad.model.runtime import EstimatorSession, NetworkSession
from emad.pipeline.estimate import Estimate
from emad.pipeline.generator import ReportGenerator, Written, diagnosis_of
from emad.pipeline.report import assembled
from emad.pipeline.reporter import Reporter
from emad.training.config import read_config
from emad.training.people import People

logger = logging.getLogger(__name__)
_BATCH = 50


def evaluate_reports(data: Path, model: Path | None, count: int, save: Path | None) -> Table:
    """How much of the decoder's draft the gate lets through."""
    reporter, config = Reporter(model), read_config("small")
    people = People.read(config, data, reporter.folder.read("scaling", Scaling))
    real = [record for record in people.records if record.fold == config.data.held_out_fold][:count]
    cases = [*cases_of(real, people, reporter.norms), *clinic_cases(people, reporter.norms, count - len(real))]
    written = _write_all(reporter.generator, cases)
    if save:
        model_parts = (reporter.measured_by, reporter.norms, reporter.generator)
        reports = (assembled(case.visit, each, (), *model_parts) for case, each in zip(cases, written, strict=True))
        save.write_text("".join(report.model_dump_json() + "\n" for report in reports), encoding="utf-8")
    groups = {
        "real": written[: len(real)],
        "simulated, one visit": [each for each in written[len(real) :] if not each.assessment.history],
        "simulated, with an earlier visit": [each for each in written if each.assessment.history],
    }
    rows = [[f"{name} ({len(each)})", *_decoders_share(each)] for name, each in groups.items() if each]
    return Table("Reports", ["Cases", "Its own stage and A/T/N stand", "Released sentences that it wrote"], rows)


def _write_all(generator: ReportGenerator, cases: Sequence[Case]) -> list[Written]:
    logger.info("Writing %d reports", len(cases))
    return [each for start in range(0, len(cases), _BATCH) for each in generator.write(cases[start : start + _BATCH])]


def _decoders_share(reports: Sequence[Written]) -> tuple[str, str]:
    stands = []
    for report in reports:
        said, right = report.diagnosis.decoder, (report.diagnosis.allowed, report.assessment.biomarkers)
        stands.append(said is not None and (said.allowed, said.biomarkers) == right)
    wrote = [sentence.author == "model" for report in reports for sentence in report.sentences]
    return f"{np.mean(stands):.1%}", f"{np.mean(wrote):.1%}"


def evaluate_networks(data: Path, model: Path | None) -> Table:
    """The people lose their CDR, which would leave the estimator little to decide."""
    folder, config = ModelFolder.open(model), read_config("small")
    network, norms = folder.read("network", NetworkConfig), folder.read("norms", Norms)
    people = replace(People.read(config, data, folder.read("scaling", Scaling)), network=network)
    scanned = [each for each in people.labelled if each.fold == config.data.held_out_fold and each.volumes_ml]
    cases = [case.without(*config.data.label_defining) for case in cases_of(scanned, people, norms)]
    return removal_table(f"{len(cases)} real people with a scan, and no CDR", folder, cases)


def removal_table(title: str, folder: ModelFolder, cases: Sequence[Case]) -> Table:
    """How many reports change without each network. A case is drafted once, and released under each removal."""
    generator = ReportGenerator.load(folder)
    linear_generator = _with_linear_head_alone(generator, folder)
    changed = defaultdict(list)
    for case, report in zip(cases, _write_all(generator, cases), strict=True):
        by_rules = Assessment.of(case.evidence, case.framework, None, case.visit.unread, case.history, case.visit.date)
        unestimated = replace(report, assessment=by_rules, diagnosis=diagnosis_of(by_rules, Estimate()))
        removals = {
            "Segmenters": _reassessed(generator, case.without("imaging"), report),
            "Estimator": _content(generator, case, unestimated),
            "Decoder's diagnosis": _reassessed(linear_generator, case, report),
            "Image encoder": _reassessed(generator, case.without("image"), report),
            "Decoder's draft": _content(generator, case, replace(report, draft="")),
            "Grounder": _content(generator, case, report, with_grounder=False),
        }
        whole = _content(generator, case, report)
        for name, content in removals.items():
            changed[name].append([part != other for part, other in zip(content, whole, strict=True)])
    rows = [[name, *map(str, np.sum(each, 0))] for name, each in changed.items()]
    return Table(title, ["Removed", "Stage", "Cause or A/T/N", "Headline", "Any fact stated"], rows)


def _with_linear_head_alone(generator: ReportGenerator, folder: ModelFolder) -> ReportGenerator:
    """Without the decoder's diagnosis, or the neural head that stands in its place."""
    if generator.config.is_from_hub:
        raise ModelError("This table is for a model without a network from the hub.")
    estimator = EstimatorSession(folder, cast(NetworkSession | None, generator.network))
    weights = estimator.graph.weights
    if estimator.config.reads_decoder:
        weights["slopes"][estimator.config.variables.index(DECODER)] = 0
    else:
        weights["item_score.2.weight"][:] = weights["item_score.2.bias"][:] = 0
    return replace(generator, estimator=estimator)


def _reassessed(generator: ReportGenerator, case: Case, report: Written) -> tuple:
    assessment, diagnosis = generator.assess(case)
    return _content(generator, case, replace(report, assessment=assessment, diagnosis=diagnosis))


def _content(generator: ReportGenerator, case: Case, report: Written, with_grounder: bool = True) -> tuple:
    """What a report says, whatever its words: its stage, its cause with A/T/N, its headline and its facts.

    Without the grounder, every sentence counts as linked to every item.
    """
    found, diagnosis, reader = report.assessment, report.diagnosis, reader_named(generator.config.reader)
    ground = partial(generator.ground, case) if with_grounder else lambda texts: [list(found.items) for _ in texts]
    sentences = release(report.draft, found, ground, reader)
    facts = {fact for each in sentences for fact in screen(each.text, each.section, found, reader).says}
    return diagnosis.stage, (diagnosis.cause, found.biomarkers), diagnosis.summary, facts
