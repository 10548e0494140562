"""Ranking series to find the best T1, by their headers or by name alone, and what the user is told of that choice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pydicom import DataElement, Dataset
from pydicom.config import IGNORE

from emad.core.errors import ScanError
from emad.core.evidence import Finding
from emad.core.scan import THICKEST_MM, DistortionCorrection
from emad.readers.dicom.contrast import Contrast, read_contrast
from emad.readers.dicom.parsing import Tags
from emad.readers.dicom.stacks import Stack
from emad.readers.dicom.voxels import without_copies

FEWEST_SLICES = 16
WHOLE_HEAD_MM = 120
COARSE_MM = 1.5
_LONGEST_LIST = 40


def choose(stacks: list[Stack], number: int | None) -> tuple[Stack, list[Finding]]:
    """`number` is the user's own choice of series."""
    best, *others = _ranked(_usable(stacks) if number is None else _numbered(stacks, number))
    skipped = [stack for stack in stacks if stack is not best and stack not in others and _objection(stack)]
    best = without_copies(best)
    derived = " It is marked as derived, and no original series is as good." if best.contrast.derived else ""
    reason = f" as the {'best' if others else 'only'} T1.{derived}" if number is None else ", as you asked."
    sentences = [f"DICOM {best} was chosen{reason}", *_passed_over(best, others), *_skipped(best, skipped)]
    summary = Finding(severity="info", message=" ".join(sentences), code="choose_series")
    return best, [summary, *(Finding(severity="warning", message=doubt) for doubt in _doubts(best, others))]


def choosable(stacks: list[Stack]) -> dict[int, str]:
    """The series that `choose` accepts by number, each described, with any reason to pass it over."""
    described: dict[int, str] = {}
    for stack in sorted(stacks, key=lambda stack: _objection(stack) is not None):
        if stack.series.number is not None and not _unusable(stack):
            described.setdefault(stack.series.number, ": ".join(filter(None, [str(stack), _objection(stack)])))
    return dict(sorted(described.items()))


def _usable(stacks: list[Stack]) -> list[Stack]:
    if usable := [stack for stack in stacks if not _objection(stack)]:
        return usable
    none_found = f"No 3D T1-weighted series was found. Found: {_listing(stacks)}."
    if not all(map(_unusable, stacks)):
        raise ScanError(f"{none_found} If one of them is a 3D T1, choose it by its number.", "choose_series")
    if any(stack.contrast.unusable == "CT" for stack in stacks):
        raise ScanError(f"The study is CT. Give a T1-weighted MRI. Found: {_listing(stacks)}.")
    raise ScanError(none_found)


def _numbered(stacks: list[Stack], number: int) -> list[Stack]:
    named = [stack for stack in stacks if stack.series.number == number]
    if not named:
        raise ScanError(f"There is no series {number}. Found: {_listing(stacks)}.")
    if all(map(_unusable, named)):
        raise ScanError(f"Series {number} cannot be read as a T1-weighted MRI. Found: {_listing(stacks)}.")
    return [stack for stack in named if not _objection(stack)] or [stack for stack in named if not _unusable(stack)]


def _unusable(stack: Stack) -> str | None:
    """Why it cannot be read, even if the user chooses it."""
    if stack.contrast.unusable:
        return stack.contrast.unusable
    if not stack.planes:
        return "no position, orientation or pixel size"
    if stack.spacing_mm[2]:
        return None
    in_one_place = "all its images lie in one place, so its positions or orientation may have been erased"
    return stack.contrast.objection or (in_one_place if len(stack.slices) > 1 else "a single slice")


def _objection(stack: Stack) -> str | None:
    """Why it is skipped, unless the user chooses it."""
    if reason := _unusable(stack) or stack.contrast.objection:
        return reason
    if round(stack.extent_mm[2] / stack.spacing_mm[2]) < FEWEST_SLICES:  # counting any that are missing
        return "too few slices"
    return "thick slices" if round(max(stack.spacing_mm), 2) > THICKEST_MM else None


def flaws_by_name(name: str, correction: DistortionCorrection | None) -> tuple[float, ...]:
    """For an image that is known by its name alone. The lowest is the best T1."""
    header = Dataset()
    header.add(DataElement("SeriesDescription", "LO", name, validation_mode=IGNORE))
    contrast = read_contrast(Tags((header,)))
    contrast = replace(contrast, distortion_correction=correction or contrast.distortion_correction)
    return bool(contrast.objection), *_flaws_of(contrast, WHOLE_HEAD_MM, 1).values()


def _flaws(stack: Stack) -> dict[str, float]:
    return _flaws_of(stack.contrast, stack.extent_mm.min(), round(max(stack.spacing_mm), 1))


def _flaws_of(contrast: Contrast, least_extent_mm: float, longest_edge_mm: float) -> dict[str, float]:
    """What ranks one T1 below another, the gravest first, in the words that the report uses."""
    correction = contrast.distortion_correction
    # Siemens marks a series as derived when it corrects the distortion afterwards.
    only_corrected = correction in ("2d", "3d") and not contrast.reformatted
    return {
        "covers less of the head": least_extent_mm < WHOLE_HEAD_MM,
        "of unknown weighting": not contrast.t1_by,
        "labelled as another part of the body": contrast.other_body_part and contrast.sequence != "prepared",
        "derived": contrast.derived and not only_corrected,
        "with a contrast agent": contrast.gadolinium,
        "T1 by its name alone": contrast.t1_by == "name" and contrast.sequence != "prepared",
        "coarse": longest_edge_mm > COARSE_MM,
        "not an MPRAGE or its like": contrast.sequence != "prepared",
        "a spin echo": contrast.sequence == "spin echo",
        "not labelled as the head": contrast.other_body_part,
        "less corrected for distortion": ("3d", "2d", None, "none").index(correction),
        "not the original": contrast.derived,
        "not named as pre-contrast": not contrast.named_pre_contrast,
        "larger voxels": longest_edge_mm,
    }


def _ranked(stacks: list[Stack]) -> list[Stack]:
    """Among equals the latest comes first, since a scan is repeated when it went wrong."""
    by_echo = sorted(
        stacks, key=lambda stack: (stack.slices[0].echo_ms, stack.series.uid, str(stack.slices[0].variant))
    )
    by_time = sorted(by_echo, key=lambda stack: (stack.series.study_time, stack.series.number or 0), reverse=True)
    return sorted(by_time, key=lambda stack: tuple(_flaws(stack).values()))


def _deciding_flaw(stack: Stack, best: Stack) -> str | None:
    """None if the two are equally good."""
    best_flaws = _flaws(best)
    return next((flaw for flaw, degree in _flaws(stack).items() if degree != best_flaws[flaw]), None)


def _passed_over(best: Stack, others: list[Stack]) -> Iterator[str]:
    rivals = {stack: _deciding_flaw(stack, best) for stack in others if stack.series.uid != best.series.uid}
    if len(rivals) < len(others):
        echo = f", with an echo time of {best.slices[0].echo_ms:g} ms" if best.slices[0].echo_ms else ""
        yield f"It is one of {len(others) - len(rivals) + 1} volumes in that series{echo}."
    if equals := [str(stack) for stack, flaw in rivals.items() if not flaw]:
        yield f"Equally good: {_joined(equals)}. Among equals, the latest is read."
    if lesser := [f"{stack}: {flaw}" for stack, flaw in rivals.items() if flaw]:
        yield f"Ranked lower: {_joined(lesser)}."
    if any(stack.series.number != best.series.number for stack in rivals):
        yield "You can choose another by its number."


def _skipped(best: Stack, skipped: list[Stack]) -> Iterator[str]:
    """What else the export holds, grouped by why it is no T1."""
    names: dict[str | None, list[str]] = defaultdict(list)
    for stack in skipped:
        part = "part of " if stack.series.uid == best.series.uid else ""
        names[_objection(stack)].append(f"{part}{stack.series}")
    if groups := [f"{_joined(series, ', ')} ({why})" for why, series in names.items()]:
        yield f"Skipped: {_joined(groups)}."


def _doubts(best: Stack, others: list[Stack]) -> Iterator[str]:
    if objection := _objection(best):
        yield f"Had you not chosen it, {best.series} would have been skipped: {objection}."
    elif not best.contrast.t1_by:
        yield f"Nothing in the header of {best.series} says how it is weighted."
    if best.contrast.gadolinium:
        yield f"The headers suggest a contrast agent in {best.series}, which can change the measured volumes."
    if best.series.lossy:
        yield f"The images of {best.series} have been through lossy compression."
    if any(stack.series.study_uid != best.series.study_uid for stack in others):
        yield "The DICOM files hold T1 series from more than one study. Check that the one read is of this visit."


def _listing(stacks: list[Stack]) -> str:
    return _joined(f"{stack}: {_objection(stack) or 'usable'}" for stack in stacks)


def _joined(items: Iterable[str], separator: str = "; ") -> str:
    distinct = list(dict.fromkeys(items))
    more = [f"and {len(distinct) - _LONGEST_LIST} more"] if len(distinct) > _LONGEST_LIST else []
    return separator.join(distinct[:_LONGEST_LIST] + more)
