"""Short ways to make a case from values, and the report.json that the oracle reads."""

from functools import cache

from emad.anatomy.norms import Norms
from emad.catalogue.measure import LaboratoryValue
from emad.catalogue.structures import CORTEX, IMAGING, REGIONS
from emad.catalogue.variables import VARIABLES
from emad.clinical.assessment import Assessment
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.clinical.reported_stage import Opinion, likeliest
from emad.core.evidence import Evidence
from emad.core.report import STAGES, Provenance, Report, Sentence
from emad.core.visit import Reading, Visit
from emad.language.write.phrases import filled
from emad.model.folder import SHIPPED
from emad.pipeline.estimate import Estimate
from emad.pipeline.generator import diagnosis_of

LABORATORY = [name for name, variable in VARIABLES.items() if isinstance(variable.values, LaboratoryValue)]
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


BRAIN_VALUES = {"hippocampus": 3.1, **dict.fromkeys(CORTEX, 41.5), "white_matter_lesions": 2.4, "evans_index": 0.27}
BRAIN_IDS = [IMAGING[name].evidence_id(side) for name in BRAIN_VALUES for side in IMAGING[name].sides]


def whole_brain(statuses):
    """A scan with lobes. `statuses` gives a status or "doubt" by evidence id, and the rest is normal."""
    evidence = [Evidence(id="icv", name="Intracranial volume", group="imaging", value=1500, unit="mL")]
    for measure, value in BRAIN_VALUES.items():
        row = IMAGING[measure]
        for side in row.sides:
            name = row.evidence_id(side)
            status = statuses.get(name, "normal")
            rating = {"doubt": "motion"} if status == "doubt" else {"status": status}
            if status in ("abnormal", "borderline"):
                rating["direction"] = row.worse
            if row.paired and status != "doubt":
                rating["percentile"] = {"abnormal": 0.4, "borderline": 6, "normal": 50}[status]
            facts = {"unit": row.unit, "marker": row.marker, "labels": REGIONS.get(name, ())}
            evidence.append(
                Evidence(id=name, name=row.evidence_name(side), group="imaging", value=value, **facts | rating)
            )
    return tuple(evidence)


def favouring(stage, share=0.9, plausible=None):
    return stage and Opinion(
        {each: share if each == stage else (1 - share) / 2 for each in STAGES}, plausible=plausible
    )


def leaning_of(choice):
    return likeliest(choice.shares) if choice.stage == "Undetermined" and choice.shares else None


def assess(framework="nia-aa-2018", favoured="MCI", scan=None, brain=None, cutoffs=None, unread=(), **values):
    """`favoured` is the model's choice, its opinion or None; `scan` is the status of each hippocampus.

    `brain` takes the place of `scan`, with the statuses of `whole_brain`.
    """
    evidence = list(rated(cutoffs, **values).values())
    if brain is not None:
        evidence += whole_brain(brain)
    elif scan:
        evidence += [hippocampus("left", scan[0], 2.71), hippocampus("right", scan[1], 3.4)]
        evidence.append(Evidence(id="icv", name="Intracranial volume", group="imaging", value=1500, unit="mL"))
    return Assessment.of(
        evidence, framework, favoured if isinstance(favoured, Opinion) else favouring(favoured), unread
    )


def sentences_of(lines, case):
    return [
        Sentence(text=filled(line.text, case.items), evidence=line.evidence, author="model", section=line.section)
        for line in lines
    ]


def report_of(case, sentences=()):
    shares = case.choice.shares
    diagnosis = diagnosis_of(case, Estimate(shares and dict.fromkeys(STAGES, 0.0) | shares))
    return Report(
        date=case.date,
        diagnosis=diagnosis,
        biomarkers=case.biomarkers,
        flags=case.flags,
        atrophy_pattern=case.atrophy_pattern,
        unread=case.unread,
        history=case.history,
        evidence=tuple(case.items.values()),
        sentences=tuple(sentences),
        findings=(),
        provenance=Provenance(emad="test", model="none"),
    ).model_dump(mode="json")
