"""A letter's passages to the dated claims that a record can settle, each read in the light of those before it.

There is a claim for each subject and time. Only those are kept that a letter can get wrong and the record can settle.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from emad.catalogue import MEASURES
from emad.catalogue.measure import SIDES
from emad.catalogue.variables import LASTING
from emad.clinical.assessment import Assessment
from emad.core.report import STAGES
from emad.language.read.claims import KNOWLEDGE, TRENDS, Claim, Predicate, Quantity, Reading, Setting
from emad.language.read.free.mentions import Binding, Mention, bound
from emad.language.read.free.phrases import phrases
from emad.language.read.free.reader import own_names, read_whole, reading_of
from emad.language.read.free.spelling import spelled
from emad.language.read.free.terms import FINDINGS, Term, has_kind, terms
from emad.language.topics import TOPICS, has_sides, rows_of, scale_of
from emad.letters.asides import RELATIVE, without_asides
from emad.letters.certainty import LOOSE_TOPICS, is_plain, with_unknown_words_passed
from emad.letters.context import Context
from emad.letters.cues import has_cue, substituted
from emad.letters.passages import Passage
from emad.letters.senses import as_rated, in_their_senses, without_strange_acronyms
from emad.letters.times import ANY_VISIT, EARLIER, Times, dated

_RATED_BY_PLACE = ("fazekas", "microbleeds")  # the record has one figure for the whole brain
_FOOTNOTE_MARK = re.compile(r"(?<=[\d.,)])[⁰¹²³⁴-⁹]+")
_BY_PLACE = re.compile(r"\band \d+ (?:in|on|deep|periventricular|lobar)\b")
_SEXES = {"female": r"wom[ae]n|female|lady|[rl]hf|f", "male": r"man|male|gentleman|gent|[rl]hm|m"}
_SEX = rf"(?P<sex>{'|'.join(_SEXES.values())})\b"
_AGE = r"(?P<age>\d{2,3})"
_YEARS_OLD = r"(?:(?:years?|yrs?|y)[ /.]?(?:old|o\b\.?|of age)|yo\b)"
_ARTICLE = r"\b(?:an?|this|the) (?:(?!age)[a-z]+,? ){0,3}?"
_INTRODUCTIONS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:^|{_ARTICLE}|: ){_AGE} ?{_YEARS_OLD},? ?(?:(?:[a-z]+,? ){{0,4}}?{_SEX})?",
        rf"(?:^|: |\b(?:an?|this) (?:[a-z]+ ){{0,2}}){_SEX},? (?:of |aged |\()?{_AGE}\b(?![./]\d)",
        rf"^(?:she|he|you|the patient|mr?s? \w+) (?:is|are) (?:now |aged )?{_AGE}(?: {_YEARS_OLD}|[.,]| and|$)",
        rf"\b(?:mrs?|ms|miss)\b\.?(?: \w+\.?){{1,2}}, (?:now )?(?:aged )?{_AGE}(?: {_YEARS_OLD}| years)?(?:[,.]|$)",
        rf"(?:^age:?|\bage:) {_AGE}\b(?:(?: years)?[,;]? (?:sex: )?{_SEX})?",
    )
]
_SHORTHAND = re.compile(rf"^{_AGE} ?(?P<sex>[FM])(?=[,.]| [a-z]|$)")
_TIMELESS = (*LASTING, "onset", "family_history")  # who the person is, and how the illness began
_UNSCORED = ("cognition", "function", "history", "stage", "cause", "csf", "fluid", "biomarkers")  # no number is theirs
# Results can bear these out, and cannot refute them.
_IMPRESSIONS = ("cognition", "testing", "history", "comparison", "memory", "csf", "fluid", "biomarkers")
_TOLD = tuple(row.id for row in MEASURES.values() if row.group in ("history", "person"))  # and not measured


@dataclass
class LetterReader:
    assessment: Assessment  # for the visit's date, the sex, and which tests it holds; never for their results
    context: Context = field(default_factory=Context)
    is_introduced: bool = False

    def read(self, passage: Passage) -> Reading:
        self.context = self.context.entering(passage)
        if passage.statements is None:
            return self._read_sentence(passage.text)
        above, row = self.context, Reading()
        for statement in passage.statements:  # each cell stands under the table's heading, and not under another cell
            self.context = replace(above)
            cell = self._read_sentence(statement)
            row = Reading(row.claims + cell.claims, row.unread + cell.unread, row.asides + cell.asides)
        self.context = above
        return row

    def _read_sentence(self, sentence: str) -> Reading:
        context = self.context
        if whole := read_whole(sentence, self.assessment.items):
            context.subject = []
            return whole
        found = self._terms(_FOOTNOTE_MARK.sub("", sentence))
        sex = self.assessment.items.get("sex")
        is_about_another = context.is_about_another(found, str(sex.value) if sex else None)
        kept, asides = without_asides(found, RELATIVE if is_about_another else context.section)
        kept = context.with_scan(context.with_subject(in_their_senses(kept)))
        binding = bound(with_unknown_words_passed(phrases(dated(kept, context.time_for(kept)))))
        context.keep_subject(binding.mentions)
        context.keep_time(kept, self.assessment.date, is_heading=sentence.endswith(":"))
        reading = self._reading(binding, kept)
        may_be_anothers = context.follows_relative(found, asides)
        may_be_past = not has_cue(kept, "present") and not has_kind(kept, "when")
        claims = [] if may_be_anothers or RELATIVE in asides else self._introduction(sentence, found)
        for claim in reading.claims:
            certain = claim.setting.certain and not may_be_anothers
            setting = replace(claim.setting, certain=certain, may_be_past=may_be_past)
            if claim.subject in _RATED_BY_PLACE and _BY_PLACE.search(sentence):
                setting = Setting(ANY_VISIT, certain=False)
            if checked := _in_scope(replace(claim, setting=setting), is_plain=is_plain(kept)):
                claims.append(checked)
        return Reading(tuple(claims), reading.unread, tuple(asides))

    def _introduction(self, sentence: str, found: list[Term]) -> list[Claim]:
        """The age and the sex, from the first sentence that gives them."""
        if self.is_introduced or sentence.startswith("At "):  # "At 47 years, she ..."
            return []
        text = spelled(sentence)
        match = _SHORTHAND.match(sentence) or next(filter(None, (each.search(text) for each in _INTRODUCTIONS)), None)
        if match is None:
            return []
        self.is_introduced = True
        setting = Setting(certain=not any(term.setting.past for term in found))  # a story may begin before the record
        claims = [Claim("age", numbers=(Quantity(match["age"], "age"),), setting=setting)]
        for sex, words in _SEXES.items():
            if re.fullmatch(words, (match.groupdict().get("sex") or "").lower()):
                claims.append(Claim("sex", predicates=(Predicate("is", value=sex),), setting=setting))
        return claims

    def _terms(self, sentence: str) -> list[Term]:
        times, names = Times(self.assessment.date), own_names(self.assessment.items)
        text = times.marked(without_strange_acronyms(substituted(sentence, "names"), names))
        return list(times.as_terms(terms(substituted(text, "spelled"), names)))

    def _reading(self, binding: Binding, found: list[Term]) -> Reading:
        """Words that were not read matter only beside the name of a test."""
        mentions = [as_rated(each, self.assessment.items) for each in binding.mentions if each.subject != "foreign"]
        parts = [part for mention in mentions if _says_something(mention) for part in _by_setting(mention)]
        names_a_test = any(term.kind == "subject" and term.meaning not in ("foreign", *LOOSE_TOPICS) for term in found)
        reading = reading_of(Binding(parts, binding.facts, binding.unread if names_a_test else []))
        claims = _in_time(reading.claims)
        if len(found) < 3 and not has_kind(found, "subject"):  # the heading "Problems:"
            claims = tuple(claim for claim in claims if claim.subject != "cognition")
        return Reading(claims, reading.unread)


def _says_something(mention: Mention) -> bool:
    """A test that is only named, as in "he came for a lumbar puncture", makes no claim."""
    is_finding = mention.subject in (*FINDINGS, "microbleeds")
    return bool(mention.qualities or mention.numbers or mention.denial or mention.beside or is_finding)


def _by_setting(mention: Mention) -> Iterator[Mention]:
    parts: dict[Setting, Mention] = defaultdict(lambda: replace(mention, qualities=[], numbers=[]))
    for quality in mention.qualities:
        parts[replace(quality.setting, when=quality.setting.past)].qualities.append(quality)
    for number in _one_value_now(mention) if _has_one_value(mention) else mention.numbers:
        setting = replace(number.setting, when=number.setting.past)
        if _has_one_value(mention) and setting.when and parts[setting].numbers:  # "27, 25 and now 22": two visits
            yield replace(mention, qualities=[], numbers=[number], setting=setting, earlier=False)
        else:
            parts[setting].numbers.append(number)
    if not parts:
        yield mention
    for setting, part in parts.items():
        yield replace(part, setting=setting, earlier=part.earlier and not setting.when)


def _has_one_value(mention: Mention) -> bool:
    return not (has_sides(mention.subject) or mention.subject in TOPICS)


def _one_value_now(mention: Mention) -> Iterator[Quantity]:
    """A further value, as in "22 (26)", may be of any visit. Of a bare series, the last is likely today's."""
    values = [number for number in mention.numbers if _is_value_now(number)]
    marked = [number for number in reversed(values) if number.role or number.setting.when]
    marked = marked or [number for number in values if number.top]
    is_series = len(values) > 2 and not marked
    for number in mention.numbers:
        if number in values and number != (marked or values)[-1 if is_series else 0]:
            yield replace(number, setting=Setting(ANY_VISIT, certain=False))
        elif number in values and is_series:
            yield replace(number, setting=Setting(certain=False))
        else:
            yield number


def _is_value_now(number: Quantity) -> bool:
    is_exact = not number.relation and number.unit != "percentile"
    return is_exact and number.role in ("", "now") and not number.setting.past


def _in_time(claims: tuple[Claim, ...]) -> tuple[Claim, ...]:
    """In "it fell from 26 in 2023 to 24", the fall is counted from then, and may be as small as its numbers say."""
    found = []
    for claim in claims:
        setting = replace(claim.setting, when=None if claim.subject in _TIMELESS else claim.setting.past)
        # Of two stages in one sentence, as in "her MCI has become a dementia", the milder is the earlier.
        if 0 <= _stage_rank(claim) < max(map(_stage_rank, claims)) and not setting.when:
            setting = replace(setting, when=EARLIER)
        others = (other for other in claims if other.subject == claim.subject and other.numbers and other is not claim)
        start = next((other.setting.when for other in others if other.setting.when), None)
        if start and claim.says(*TRENDS):
            found.append(replace(claim, sized=True, setting=replace(setting, since=setting.since or start)))
        else:
            found.append(replace(claim, setting=setting))
    return tuple(found)


def _stage_rank(claim: Claim) -> int:
    asserted = [said.value for said in claim.predicates if claim.subject == "stage" and not said.negated]
    return next((place for place, stage in enumerate(STAGES) if stage in asserted), -1)


def _in_scope(claim: Claim, *, is_plain: bool) -> Claim | None:
    """`is_plain` is whether every word of its sentence is known. Age and sex are read by the introduction alone."""
    if claim.subject in ("age", "sex", "other_cause") or claim.says("relative"):
        return None
    is_vague = claim.subject in LOOSE_TOPICS and claim.subject != "stage"
    if claim.subject in _TOLD and not claim.setting.certain and not gives_result(claim):
        return None
    if (is_vague and not is_plain) or (claim.subject in _UNSCORED and claim.numbers):
        return None
    if claim.subject in _IMPRESSIONS or claim.says("settled"):
        claim = claim.doubted()
    if not is_plain:  # that a test was done, or not, is too easily said of another
        claim = replace(claim, predicates=tuple(said for said in claim.predicates if said.meaning not in KNOWLEDGE))
    if claim.subject == "education_years":
        claim = replace(claim, predicates=())
    # A clinician's cut-off is their own, and so is their word for how near to it a result lies.
    numbers = tuple(number for number in claim.numbers if _can_be_its_result(number, claim.subject))
    if any(number.role not in ("limit", "gap") for number in claim.numbers if number not in numbers):
        return None
    return replace(claim, numbers=numbers) if numbers or claim.predicates or claim.conclusion else None


def _can_be_its_result(number: Quantity, subject: str) -> bool:
    scale = scale_of(subject)
    if number.role in ("limit", "gap"):
        return False
    if scale is None:
        return True
    is_a_fraction = scale.step == 1 and not (number.value.is_integer() or number.role or number.rate)
    is_a_year = scale.most < 1900 < number.value < 2100
    return not (is_a_fraction or is_a_year)


def gives_result(claim: Claim) -> bool:
    """Whether it gives a result of a named test or structure, which a record could hold."""
    rows = rows_of(claim.subject)
    if claim.subject in LOOSE_TOPICS or claim.says("done") or (claim.subject in _TOLD and claim.subject != "apoe"):
        return False
    if claim.numbers:
        return all(number.unit != "percentile" or "imaging" in {row.group for row in rows} for number in claim.numbers)
    if all(row.group in ("imaging", "radiology") for row in rows):
        return claim.subject == "hippocampus" and claim.side in SIDES and claim.setting.certain
    return claim.setting.certain and (claim.subject not in TOPICS or claim.subject in ("uptake", "csf_abeta"))
