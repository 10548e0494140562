"""The one judge of what makes a claim true. It reads the evidence and the criteria's assessment of it."""

from collections.abc import Iterator

from emad.catalogue.measure import SIDES
from emad.clinical.assessment import Assessment
from emad.clinical.items import ids
from emad.core.evidence import Evidence
from emad.language.judge.facts import FACTS, rule_conclusion, rule_fact
from emad.language.judge.numbers import rule_numbers
from emad.language.judge.ruling import Checked, Ruling, verdict_on
from emad.language.judge.states import ASYMMETRY, rule_quality
from emad.language.read.claims import Claim, Reading
from emad.language.topics import TOPICS, has_sides, members, name_of


def check_reading(sentence: str, reading: Reading, assessment: Assessment) -> Checked:
    """A sentence is supported only if all of it was read and every claim holds."""
    rulings = [ruling for claim in reading.claims for ruling in judge(claim, assessment)]
    rulings += [Ruling(None, reason) for reason in reading.unread]
    if not any(ruling.reason for ruling in rulings):
        rulings.append(Ruling(None, "no claim was found in it"))
    return verdict_on(sentence, rulings)


def judge(claim: Claim, assessment: Assessment) -> Iterator[Ruling]:
    """A ruling on each number and each predicate of a claim."""
    if claim.conclusion:
        yield rule_conclusion(claim, claim.conclusion, assessment)
        return
    if claim.subject == "foreign":
        yield Ruling(None, "it speaks of something that the report does not hold")
        return
    if claim.side in SIDES and not (has_sides(claim.subject) or claim.subject == ASYMMETRY):
        yield Ruling(None, f"{name_of(claim.subject)} has no sides")
    items = items_of(claim, assessment)
    on_numbers = list(rule_numbers(claim, items, assessment.items))
    yield from on_numbers
    if claim.subject in TOPICS:  # "screening was impaired, at 21": the number tells which test is meant
        items = [item for item in items if any(item.id in ruling.evidence for ruling in on_numbers)] or items
    for said in claim.predicates:
        if said.meaning in FACTS:
            yield rule_fact(said, claim.subject, assessment)
        else:
            yield rule_quality(said, claim, items, assessment)
    if not claim.predicates and not claim.numbers:
        yield _rule_mention(claim, items)


def items_of(claim: Claim, assessment: Assessment) -> list[Evidence]:
    """The evidence that a claim is about. "Amyloid PET" without a number is also its visual read."""
    if claim.subject == "amyloid_pet_centiloid" and not claim.numbers:
        return members("uptake", None, assessment.items)
    if claim.subject == "csf_abeta" and not (claim.numbers or claim.says("low", "high")):  # a reading has no level
        return [*members("csf_amyloid", None, assessment.items), *members(claim.subject, None, assessment.items)]
    return members(claim.subject, claim.side, assessment.items)


def _rule_mention(claim: Claim, items: list[Evidence]) -> Ruling:
    """A background, as in "on MRI", need only exist. Of anything else, something was said that was not read."""
    if not items:
        return Ruling.absent(claim.subject)
    if claim.background:
        return Ruling(True, "", () if claim.subject in TOPICS else ids(items))
    return Ruling(None, f"nothing was read about {name_of(claim.subject)}", ids(items))
