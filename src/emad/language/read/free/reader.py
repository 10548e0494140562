"""The free reader's entry points, from a sentence of prose to claims, and its last step: what each mention claims.

The steps before it are spelling, terms, phrases and mentions.
`read_free` reads a person's sentence, and `read_prose` a decoder's, in which fewer words are passed over.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from emad.catalogue.measure import SIDES
from emad.clinical.items import is_users_own
from emad.core.evidence import Items
from emad.core.report import STAGES
from emad.language.read.claims import TRENDS, Claim, Predicate, Quantity, Reading, Stance
from emad.language.read.closed import read_set_wording
from emad.language.read.free.added_facts import adds_a_fact
from emad.language.read.free.mentions import Binding, Mention, bound
from emad.language.read.free.phrases import is_doubt, phrases
from emad.language.read.free.spelling import spelled
from emad.language.read.free.terms import CAUSE_FACTS, FINDINGS, HISTORY_FACTS, OTHER_DOMAINS, Term, terms
from emad.language.topics import TOPICS, has_sides, name_of, subject_of

MAX_CHARACTERS = 1000

_SYNONYMS = {"negative": "normal", "positive": "abnormal", "impaired": "abnormal"}
_SYNONYMS |= {"decreased": "low", "increased": "high"}
_AGAINST_EARLIER = {"decreased": "fell", "increased": "rose", "smaller": "fell", "larger": "rose"}
_AGAINST_EARLIER |= {"worse": "worsened", "better": "improved"}
_AFFLICTIONS = ("atrophic", "decreased", "increased", "abnormal", "low", "high")
# To name one of these and say nothing of it is to give the setting of the rest.
_SETTINGS = ("mri", "csf", "fluid", "biomarkers", "testing", "screening", "rating", "history", "cognition")
# What a result that is offered in support of a fact must be.
_SHOWN_BY = {"CN": "normal"} | dict.fromkeys(("MCI", "Dementia", "alzheimers", "continuum"), "abnormal")
_NEVER_RATED = ("age", "education_years", "apoe", "history", "cognition", "stage", "cause")
_COUNTS = ("microbleeds",)

# Facts that give a subject its value.
_ANSWERS = {name: (name, "yes") for name in HISTORY_FACTS}
_ANSWERS |= {"female": ("sex", "female"), "male": ("sex", "male"), "gradual": ("onset", "gradual")}
_ANSWERS |= {f"{domain}_led": ("presentation", domain) for domain in OTHER_DOMAINS}
_DIAGNOSES: dict[str, tuple[str, str]] = {stage: ("stage", stage) for stage in STAGES}
_DIAGNOSES |= {cause: ("cause", cause) for cause in CAUSE_FACTS}
_PRONOUNS = {"she": "female", "he": "male"}
_DECADES = {"for": 40, "fif": 50, "six": 60, "sexa": 60, "seven": 70, "septua": 70, "eigh": 80, "octo": 80}
_DECADES |= {"nine": 90, "nona": 90} | {f"{tens}s": tens for tens in range(20, 100, 10)}
_PARTS_OF_DECADE = {"early": (0, 4), "mid": (3, 7), "late": (6, 10)}
_ELDERLY_FROM = 65
_SEVERITIES = {"mild": "mild", "moderate": "moderate", "severe": "severe", "advanced": "severe"}


def read_free(sentence: str, items: Items) -> Reading:
    """Reads a sentence alone and strictly: any word that it does not know is left unread."""
    return read_whole(sentence, items) or reading_of(bound(phrases(terms(spelled(sentence), own_names(items)))))


def read_prose(sentence: str, items: Items) -> Reading:
    """The free reader, as it reads a decoder's sentence: a word that adds a fact of its own is left unread."""
    if whole := read_whole(sentence, items):
        return whole
    found = list(terms(spelled(sentence), own_names(items)))
    reading = reading_of(bound(phrases(found)))
    added = dict.fromkeys(term.text for place, term in enumerate(found) if adds_a_fact(term, found[place + 1 :]))
    reasons = [f'nothing in the evidence bears out "{text}"' for text in added]
    return replace(reading, unread=(*reading.unread, *reasons))


def read_whole(sentence: str, items: Items) -> Reading | None:
    """The reading of a sentence that is not taken apart: one of emad's set wordings, or one that is too long."""
    if claim := read_set_wording(sentence.strip().removesuffix(".") + ".", items):
        return Reading((claim,))
    if len(sentence) > MAX_CHARACTERS:
        return Reading(unread=(f"it is longer than {MAX_CHARACTERS} characters",))
    return None


def own_names(items: Items) -> dict[str, str]:
    """The spelled name of each marker that a cut-off file added."""
    return {subject_of(item): spelled(item.name) for item in items.values() if is_users_own(item)}


def reading_of(binding: Binding) -> Reading:
    claims, unread = [], []
    for mention in binding.mentions:
        claim = _claim(mention)
        if mention.denial and not claim.predicates and mention.subject not in ("foreign", *_COUNTS):
            unread.append(f"what it denies of {name_of(mention.subject)} was not read")
            if not claim.numbers:
                continue
        claims.append(claim)
    subjects = sorted({mention.subject for mention in binding.mentions})
    claims += [_fact_claim(fact, qualities, subjects) for fact, qualities in binding.facts]
    if words := ", ".join(f'"{word}"' for word in dict.fromkeys(binding.unread) if word):
        unread.append(f"could not check {words}")
    return Reading(tuple(claims), tuple(unread))


def _claim(mention: Mention) -> Claim:
    predicates = tuple(_predicate(quality, mention) for quality in mention.qualities) or tuple(_implied(mention))
    numbers = tuple(mention.numbers)
    if mention.subject in _COUNTS and not (predicates or numbers):  # "no microbleeds", "there are microbleeds"
        numbers = (Quantity("0", relation="" if mention.denial else ">"),)
    subject = mention.subject
    if subject == "mri" and mention.only_measured:
        subject = "volumes"
    elif mention.kind and predicates and all(said.meaning == "done" for said in predicates):
        subject = mention.kind
    is_setting = mention.background or mention.subject in _SETTINGS
    return Claim(
        subject,
        mention.side,
        predicates,
        numbers,
        compared_side=_compared_side(mention) if mention.lean else None,
        plural=mention.plural,
        since_earlier=mention.earlier,
        setting=mention.setting,
        background=is_setting and not (predicates or numbers),
    )


def _compared_side(mention: Mention) -> str | None:
    side = mention.side if mention.lean in (None, "own") else mention.lean
    return side if side in SIDES else None


def _implied(mention: Mention) -> Iterator[Predicate]:
    """What "there is asymmetry", "no MRI" and "the CDR indicates dementia" say without a word for it."""
    is_asserted = mention.denial or not (mention.background or mention.numbers)
    if mention.subject in FINDINGS and mention.denial != "record" and is_asserted:
        yield Predicate("abnormal", negated=bool(mention.denial))
    elif mention.numbers or mention.denial == "sign" or (mention.subject in _COUNTS and mention.denial != "record"):
        return
    elif mention.denial:
        yield Predicate("done", negated=True)
    elif mention.beside in _SHOWN_BY and mention.subject not in _NEVER_RATED:
        yield Predicate(_SHOWN_BY[mention.beside])


def _predicate(quality: Term, mention: Mention) -> Predicate:
    if quality.value:
        return Predicate("is", quality.negated, quality.value)
    meaning = _as_trend(quality, mention) or quality.meaning
    if meaning == "greater":  # "L > R" is of the atrophy where atrophy is named, and otherwise of the volumes
        meaning = "worse" if mention.says(*_AFFLICTIONS) else "larger"
    elif meaning == "decreased" and mention.subject == "mri":
        meaning = "atrophic"
    elif quality.text == "changes" and not mention.earlier and not quality.negated:  # "there are changes"
        meaning = "abnormal"
    return Predicate(_SYNONYMS.get(meaning, meaning), quality.negated)


def _as_trend(quality: Term, mention: Mention) -> str | None:
    """The trend that a word stands for here: "enlarged" is a state, but not "since the last scan" or "by 18%"."""
    if any(each.meaning == "stable" and not each.negated for each in mention.qualities) and not mention.numbers:
        return None
    if quality.meaning == "atrophic" and mention.earlier and (quality.negated or mention.numbers):
        return "fell"
    is_worse_on_one_side = quality.meaning in ("worse", "better") and _compared_side(mention) and mention.says(*TRENDS)
    if mention.lean or is_worse_on_one_side:
        return None
    has_size = any(number.role == "change" for number in mention.numbers)
    if mention.earlier or has_size or (mention.says("worsened", "stable") and has_sides(mention.subject)):
        return _AGAINST_EARLIER.get(quality.meaning)
    return None


def _fact_claim(fact: Term, qualities: list[Term], subjects: list[str]) -> Claim:
    """`qualities` are said of the fact, as in "family history is unknown". `subjects` are those of the sentence."""
    if fact.meaning in ("decade", "elderly"):
        return Claim("age", numbers=_age_range(fact), setting=fact.setting)
    subject, said = _fact(fact, subjects)
    negated = fact.negated
    stance: Stance = "asserted"
    for quality in qualities:
        if is_doubt(quality):
            stance = "unproven" if quality.meaning == "settled" and fact.meaning not in _ANSWERS else "unknown"
            break
        if quality.meaning == "done" and negated:
            stance = "unrecorded"
        negated ^= (quality.meaning in ("negative", "normal")) != quality.negated
    return Claim(subject, predicates=(replace(said, negated=negated, stance=stance),), setting=fact.setting)


def _fact(fact: Term, subjects: list[str]) -> tuple[str, Predicate]:
    """A fact's subject, and what is said of it."""
    if valued := _ANSWERS.get(fact.meaning) or _DIAGNOSES.get(fact.meaning):
        return valued[0], Predicate("is", value=valued[1])
    match fact.meaning:
        case "she" | "he":
            return "sex", Predicate("pronoun", value=_PRONOUNS[fact.meaning])
        case "relative":
            return "family_history", Predicate("relative")
        case "provisional":
            return "stage", Predicate("provisional")
        case "graded_dementia":
            return "stage", Predicate("severity", value=next(s for word, s in _SEVERITIES.items() if word in fact.text))
        case "confidence":
            level = next(word for word in fact.text.split() if word in ("high", "moderate", "low"))
            return "stage", Predicate("confidence", value=level)
        case "marker":
            letter, state = fact.text.split("_")
            return letter.upper(), Predicate("is", value=state)
        case "discordant":
            return "biomarkers", Predicate("discordant", value=" ".join(subjects))
        case "assay":
            in_fluid = {"csf", "csf_abeta", "csf_tau", "csf_injury", *TOPICS["csf"]}
            is_plasma = in_fluid.isdisjoint(subjects) and not set(TOPICS["fluid"]).isdisjoint(subjects)
            name = re.sub("i$", "1", re.sub(" |gen", "", fact.text).replace("ii", "2"))
            return "plasma_assay" if is_plasma else "csf_assay", Predicate("assay", value=name)
    return "apoe", _apoe(fact)


def _apoe(fact: Term) -> Predicate:
    """An allele that is not named is ε4, but "homozygous" alone is of any allele."""
    if fact.meaning == "genotype":
        return Predicate("genotype", value="".join(re.findall("[234]", fact.text)))
    named = re.findall(r"(?<=e)[234]", fact.text)
    zygosity = {"one_copy": "heterozygous", "two_copies": "homozygous"}.get(fact.meaning)
    if zygosity and not named and "cop" not in fact.text:
        return Predicate(zygosity)
    return Predicate(fact.meaning, value=named[0] if named else "4")


def _age_range(fact: Term) -> tuple[Quantity, ...]:
    if fact.meaning == "elderly":
        return (Quantity(str(_ELDERLY_FROM), relation="≥"),)
    start = next(tens for word, tens in _DECADES.items() if word in fact.text)
    low, high = next((span for word, span in _PARTS_OF_DECADE.items() if word in fact.text), (0, 10))
    return Quantity(str(start + low), relation="≥"), Quantity(str(start + high), relation="<")
