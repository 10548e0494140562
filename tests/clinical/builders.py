"""Short ways to make a case from values, and the report.json that the oracle reads."""

from functools import cache

from emad.anatomy.norms import Norms
from emad.clinical.assessment import Assessment
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.core.evidence import Evidence
from emad.core.report import STAGES, Diagnosis, Provenance, Report, Sentence
from emad.core.visit import Reading, Visit
from emad.model.folder import SHIPPED
from emad.narrative.layout import filled

LABORATORY = ("csf_abeta42", "csf_abeta40", "csf_ptau181", "csf_ttau", "plasma_ptau217")
FULL_HISTORY = {"decline": True, "onset": "gradual", "amnestic": True, "other_cause": False}


@cache
def norms():
    return Norms.read(SHIPPED / "norms.json")


def reading(value):
    return Reading(value=float(value[1:]), bound=value[0]) if isinstance(value, str) else Reading(value=value)


def rated(cutoffs=None, **values):
    """The evidence for these values, by id. A laboratory value is a number, or a string such as ">1700"."""
    visit = Visit(**{name: reading(value) if name in LABORATORY else value for name, value in values.items()})
    return {item.id: item for item in clinical_evidence(visit, cutoffs or Cutoffs.with_defaults())}


def hippocampus(side, status, value=3.0):
    percentile = {"abnormal": 2, "borderline": 8, "normal": 50, "unrated": None}[status]
    return Evidence(
        id=f"hippocampus_{side}",
        name=f"{side.capitalize()} hippocampus",
        group="imaging",
        value=value,
        unit="mL",
        status=status,
        direction="low" if status in ("abnormal", "borderline") else None,
        marker="N",
        percentile=percentile,
        labels=(17 if side == "left" else 53,),
    )


def favouring(stage):
    return stage and {each: 0.8 if each == stage else 0.1 for each in STAGES}


def assess(framework="nia-aa-2018", favoured="MCI", scan=None, cutoffs=None, **values):
    """`favoured` is the model's choice, or None at an untrained age; `scan` is the status of each hippocampus."""
    evidence = list(rated(cutoffs, **values).values())
    if scan:
        evidence += [hippocampus("left", scan[0], 2.71), hippocampus("right", scan[1], 3.4)]
        evidence.append(Evidence(id="icv", name="Intracranial volume", group="imaging", value=1500, unit="mL"))
    return Assessment.of(evidence, framework, favouring(favoured))


def sentences_of(lines, case):
    return [
        Sentence(text=filled(line.text, case.items), evidence=line.evidence, author="model", section=line.section)
        for line in lines
    ]


def report_of(case, sentences=()):
    chosen = case.stage != "Undetermined"
    diagnosis = Diagnosis(
        stage=case.stage,
        probabilities=favouring(case.stage) if chosen else None,
        allowed=case.staging.allowed,
        provisional=case.staging.provisional,
        confidence=case.confidence,
        criteria=case.framework,
        cause=case.cause,
        plausible=case.plausible,
    )
    return Report(
        diagnosis=diagnosis,
        biomarkers=case.biomarkers,
        evidence=tuple(case.items.values()),
        sentences=tuple(sentences),
        findings=(),
        provenance=Provenance(emad="test", model="none"),
    ).model_dump(mode="json")
