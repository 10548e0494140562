"""Reads the labelled letters, real texts and sentences that test the checker, and assesses each one's patient record.

docs/checking.md gives the formats.
"""

import datetime
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from emad.catalogue import measure_and_side
from emad.catalogue.measure import LaboratoryValue
from emad.catalogue.structures import IMAGING, REGIONS
from emad.catalogue.variables import VARIABLES
from emad.clinical.assessment import Assessment
from emad.clinical.carrying import with_earlier_visits, with_lasting_values
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.clinical.reported_stage import StageChoice
from emad.core.errors import EmadError, first_problem
from emad.core.evidence import Evidence, Status
from emad.core.report import Biomarkers, History, ReportedStage
from emad.core.visit import Reading, Visit
from emad.language.judge.ruling import Verdict
from emad.readers.tables.table_visits import read_visits

_ABNORMAL_TAIL, _BORDERLINE_TAIL = 5.0, 10.0  # the percentiles by which the letters were labelled


class LabelledSentence(BaseModel):
    text: str
    verdict: Verdict
    evidence: tuple[str, ...] = ()


class LabelledCase(BaseModel):
    stage: ReportedStage
    biomarkers: Biomarkers | None = None  # by default, as they follow from the evidence
    evidence: tuple[Evidence, ...]
    sentences: tuple[LabelledSentence, ...]

    @property
    def assessment(self) -> Assessment:
        items = {item.id: item for item in self.evidence}
        return Assessment(items, "nia-aa-2018", StageChoice(self.stage), stored_markers=self.biomarkers)


class RealLetter(BaseModel):
    text: str
    visits: str  # as CSV, for the id p. The text speaks from the last
    errors: list[tuple[str, str]] = []  # a true phrase, and its false replacement

    @cached_property
    def assessment(self) -> Assessment:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "visits.csv").write_text(self.visits, encoding="utf-8")
            rows = read_visits(Path(folder, "visits.csv"), "p", ())
        return assessed_course((visit, []) for visit in (*rows.earlier, rows.visit))


class LetterVisit(BaseModel):
    date: datetime.date
    values: dict[str, Any]  # by the ids of the catalogue
    scan: dict[str, tuple[float, float]] = {}  # by evidence id: the volume in mL, and its percentile


class LetterSentence(LabelledSentence):
    verdict: Literal["supported", "unverifiable", "not_checked"]  # the letter is true


class PlantedError(BaseModel):
    true: str
    false: str
    kind: str


class LabelledLetter(BaseModel):
    name: str = ""
    visits: tuple[LetterVisit, ...] = Field(min_length=1)  # the letter is about the last
    letter: str
    sentences: tuple[LetterSentence, ...]
    errors: tuple[PlantedError, ...] = ()

    @cached_property
    def assessment(self) -> Assessment:
        return assessed_course(map(_visit_and_volumes, self.visits))


def read_cases(path: Path) -> list[LabelledCase]:
    try:
        cases = TypeAdapter(list[LabelledCase]).validate_json(path.read_bytes())
    except OSError as error:
        raise EmadError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        raise EmadError(f"{path} is not a list of labelled cases: {first_problem(error)}.") from None
    if not any(case.sentences for case in cases):
        raise EmadError(f"{path} holds no labelled sentence.")
    return cases


def read_real_letters(path: Path) -> list[RealLetter]:
    try:
        return [RealLetter.model_validate_json(line) for line in path.read_bytes().splitlines()]
    except ValidationError as error:
        raise EmadError(f"{path} does not hold labelled texts: {first_problem(error)}.") from None


def read_letters(folder: Path) -> list[LabelledLetter]:
    letters = [_read_letter(path) for path in sorted(folder.glob("*.json"))]
    if not letters:
        raise EmadError(f"{folder} holds no labelled letter. Give a folder with a JSON file for each.")
    return letters


def _read_letter(path: Path) -> LabelledLetter:
    try:
        letter = LabelledLetter.model_validate_json(path.read_bytes()).model_copy(update={"name": path.stem})
        letter.assessment  # noqa: B018 - a value out of range is refused here, with the file's name
    except ValidationError as error:
        raise EmadError(f"{path} is not a labelled letter: {first_problem(error)}.") from None
    quoted = [*(sentence.text for sentence in letter.sentences), *(error.true for error in letter.errors)]
    if missing := sum(text not in letter.letter for text in quoted):
        raise EmadError(f"{path} labels {missing} sentences that are not in its letter.")
    return letter


def assessed_course(visits: Iterable[tuple[Visit, list[Evidence]]]) -> Assessment:
    """The last visit with its history, staged by the criteria alone. Each visit comes with its volumes."""
    history: History = ()
    for given, volumes in visits:
        visit = with_lasting_values(given, history)
        known = with_earlier_visits([*clinical_evidence(visit, Cutoffs.with_defaults()), *volumes], history, visit.date)
        case = Assessment.of(known, "nia-aa-2018", history=history, date=visit.date)
        history += (case.as_earlier_visit(),)
    return case


def _visit_and_volumes(given: LetterVisit) -> tuple[Visit, list[Evidence]]:
    values = {name: _value(name, value) for name, value in given.values.items()}
    return Visit(date=given.date, **values), [_volume(name, *measured) for name, measured in given.scan.items()]


def _value(name: str, value: Any) -> Any:
    """A laboratory value is a number, or a string such as ">1700"."""
    if name not in VARIABLES or not isinstance(VARIABLES[name].values, LaboratoryValue):
        return value
    if isinstance(value, str):
        return Reading.model_validate({"bound": value[:1], "value": value[1:]})
    return Reading(value=value)


def _volume(name: str, volume_ml: float, percentile: float) -> Evidence:
    measure, side = measure_and_side(name)
    if measure not in IMAGING:
        raise EmadError(f"A labelled letter's scan has {name}, which emad does not measure.")
    row = IMAGING[measure]
    tail, limits = percentile, (_ABNORMAL_TAIL, _BORDERLINE_TAIL)
    if row.worse == "high":
        tail, limits = 100 - percentile, (100 - _ABNORMAL_TAIL, 100 - _BORDERLINE_TAIL)
    status: Status = "abnormal" if tail <= _ABNORMAL_TAIL else "borderline" if tail <= _BORDERLINE_TAIL else "normal"
    return Evidence(
        id=name,
        name=row.evidence_name(side),
        group=row.group,
        value=volume_ml,
        unit=row.unit,
        marker=row.marker,
        labels=REGIONS.get(name, ()),
        percentile=percentile,
        status=status,
        direction=None if status == "normal" else row.worse,
        limits=limits,
    )
