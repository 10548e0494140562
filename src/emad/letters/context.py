"""What one passage of a letter leaves for the next: a heading, a subject, a time, and the people who were named."""

import datetime
import re
from dataclasses import dataclass, field, replace

from emad.language.read.claims import When
from emad.language.read.free.mentions import Mention
from emad.language.read.free.phrases import has_clinical_fact
from emad.language.read.free.spelling import spelled
from emad.language.read.free.terms import Term, has_kind, has_meaning, has_word
from emad.letters.asides import RELATIVE
from emad.letters.certainty import LOOSE_TOPICS, is_plain
from emad.letters.cues import HEADINGS, has_cue
from emad.letters.passages import Passage
from emad.letters.times import IN_HOSPITAL, unplaced

_LABEL = re.compile(r"([^:]{1,40})(?::|$)|(p)/")
_BARE_LABEL = re.compile(r"(?:[^\W\d]+[ -]?){1,4}")
_OTHER_SCANS = ("tau_pet", "fdg_pet", "dat_scan")
_THEN = When("at that time", "any")
_WORK_UP_DAYS = 90  # what is dated more recently is taken for part of this visit


@dataclass
class Context:
    """It lasts for a paragraph, and from a heading to the end of the paragraph under it."""

    section: str = ""  # the aside that the heading names, such as a plan
    is_section_on_one_line: bool = False  # as "Plan: review in a year" is
    subject: list[Term] = field(default_factory=list)  # what a passage that names none speaks of
    time: When | None = None  # the earlier visit that is being told of
    is_after_heading: bool = False
    relative_named: bool = False
    sentences_on_relative: int = 0  # in a row, just before this one

    def entering(self, passage: Passage) -> "Context":
        context = Context() if passage.opens_paragraph and not self.is_after_heading else self
        label = _LABEL.match(spelled(passage.text[:100]))
        words = (label[1] or label[2]).strip() if label else ""
        section = next((name for name, pattern in HEADINGS.items() if pattern.fullmatch(words)), "")
        if section or context.is_section_on_one_line or (words and Passage(words).is_title):
            context.section = section
            context.is_section_on_one_line = bool(section and passage.text.partition(":")[2].strip())
        if passage.is_title:
            context.time = None
        is_label = passage.text.endswith(":") or bool(_BARE_LABEL.fullmatch(passage.text[:100]))
        context.is_after_heading = passage.is_title or is_label
        return context

    def follows_relative(self, terms: list[Term], asides: list[str]) -> bool:
        """After "her mother had dementia", "she was 80" may still be about the mother."""
        openings = ("she", "he", "her", "his") if self.sentences_on_relative > 1 else ("she", "he")
        is_now = any(term.setting.when and not term.setting.past for term in terms)
        follows = bool(self.sentences_on_relative and terms) and terms[0].text in openings and not is_now
        if RELATIVE in asides and has_clinical_fact(terms):
            self.sentences_on_relative = 1
        elif follows and has_word(terms[:2], "was", "died", "had"):
            self.sentences_on_relative += 1
        else:
            self.sentences_on_relative = 0
        return follows

    def is_about_another(self, terms: list[Term], sex: str | None) -> bool:
        """Once a woman's husband has been named, "his MMSE" is not hers. "His FAQ" may be his account of her."""
        was_named = self.relative_named
        self.relative_named |= has_cue(terms, "relative") or has_meaning(terms, "relative")
        others = {"female": ("he", "his"), "male": ("she", "her")}.get(sex or "", ())
        if not (was_named and len(terms) > 1 and terms[0].text in others):
            return False
        is_their_own = terms[1].kind == "subject" or terms[1].text in ("is", "was", "has", "had", "scored")
        return is_their_own and not has_cue(terms, "informing")

    def time_for(self, terms: list[Term]) -> When | None:
        """A story of an earlier visit ends with the present tense."""
        if self.time and self.time.or_now and has_cue(terms, "present"):
            self.time = None
        if self.time and self.time.or_now and not has_cue(terms, "past", "scoring"):
            return _THEN
        if has_cue(terms, "elsewhere"):
            return self.time or unplaced("another occasion")
        if has_cue(terms, "in_hospital"):
            return self.time or IN_HOSPITAL
        return self.time or (_THEN if has_cue(terms, "narrating") and has_cue(terms, "past") else None)

    def keep_time(self, terms: list[Term], today: datetime.date | None, *, is_heading: bool) -> None:
        """A heading's time holds for what is under it. That of "I first saw her in 2022" may hold for what follows."""
        times = [term.setting.when for term in terms if term.kind == "when" and term.setting.when]
        if not times:
            return
        when, visits = times[-1], {time.visits for time in times}
        latest = max((last for _, last in when.periods), default=None)
        is_long_ago = bool(today and latest and (today - latest).days > _WORK_UP_DAYS)
        is_before = "this" not in visits and (is_long_ago or visits != {"any"})
        opens_with_time = has_kind(terms[:2], "when")
        is_of_a_visit = is_heading or opens_with_time or has_cue(terms, "visit") or bool(visits & {"first", "last"})
        is_firm = is_heading and not has_cue(terms, "comparing")
        self.time = replace(when, or_now=not is_firm) if is_before and is_of_a_visit else None

    def with_subject(self, terms: list[Term]) -> list[Term]:
        """The terms of "it was 23" or "the right is normal", with the subject of the sentence or heading before."""
        opening = _opening(terms)
        first_said = next((place for place, term in enumerate(opening) if term.kind in ("number", "quality")), None)
        if first_said is None or not self.subject or _has_own_subject(opening, first_said):
            return terms
        is_surely_its_result = has_cue(opening, "scoring") or opening[0].text in ("it", "this", "that")
        is_list_number = len(terms) == 2 and len(terms[0].text) == 1 and terms[1].text == "."
        if not is_surely_its_result and (not is_plain(opening) or terms[0].kind == "negation" or is_list_number):
            return terms
        is_of_two = has_kind(self.subject, "joint")
        if is_of_two and sum(term.kind == "number" for term in terms) != 2:
            return terms
        names_side = has_kind(opening, "side")
        subject = [term for term in self.subject if term.kind != "side" or not names_side]
        start = max((place + 1 for place, term in enumerate(opening[:first_said]) if term.kind == "joint"), default=0)
        return [*terms[:start], *subject, *terms[start:]]

    def with_scan(self, terms: list[Term]) -> list[Term]:
        """Uptake is amyloid's, unless another scan is being spoken of. On a DaT scan, less of it is abnormal."""
        scan = next((term.meaning for term in (*terms, *self.subject) if term.meaning in _OTHER_SCANS), None)
        if not scan or any("amyloid" in term.text for term in terms):
            return terms
        senses = {"uptake": scan} | ({"decreased": "abnormal"} if scan == "dat_scan" else {})
        return [replace(term, meaning=senses.get(term.meaning, term.meaning)) for term in terms]

    def keep_subject(self, mentions: list[Mention]) -> None:
        """After two results "it" would be unclear, so then none is kept."""
        specific = [mention for mention in mentions if mention.subject not in ("foreign", "age", *LOOSE_TOPICS)]
        subjects = [Term("subject", name) for name in dict.fromkeys(mention.subject for mention in specific)]
        sides = {mention.side for mention in specific}
        if len(subjects) == 1:
            self.subject = [*(Term("side", side) for side in sides if side and len(sides) == 1), *subjects]
        elif len(subjects) == 2 and not any(mention.numbers or mention.side for mention in specific):
            self.subject = [subjects[0], Term("joint", "and", "and"), subjects[1]]  # for "she scored 22 and 17"
        else:
            self.subject = []


def _opening(terms: list[Term]) -> list[Term]:
    """Up to the end of the first phrase that says something."""
    opening: list[Term] = []
    for term in terms:
        if term.kind == "joint" and has_kind(opening, "number", "quality", "negation"):
            break
        opening.append(term)
    return opening


def _has_own_subject(opening: list[Term], first_said: int) -> bool:
    """An unknown word may be the subject. So is the patient, in "she has 3 children" but not in "she scored 22"."""
    if any(term.kind in ("subject", "fact") and term.meaning not in ("she", "he") for term in opening):
        return True
    has_number = has_kind(opening, "number")
    if has_kind(opening[:first_said] if has_number else opening, "unknown"):
        return True
    return has_cue(opening[:first_said], "patient") and not (has_number and has_cue(opening, "scoring", "result"))
