"""Dates and other times in a sentence. Each is taken out before the numbers are read, and given to what it dates."""

import calendar
import datetime
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from emad.language.read.claims import TRENDS, Setting, When
from emad.language.read.free.phrases import has_clinical_fact
from emad.language.read.free.spelling import spelled
from emad.language.read.free.terms import Term, has_kind, has_word

Period = tuple[datetime.date, datetime.date]
EARLIER = When("before", "earlier")
ANY_VISIT = When("some visit", "any")
IN_HOSPITAL = When("in hospital", "any", is_dated=True)  # this visit, or a sitting that the record lacks

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May|MAY)|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])(?:\.(?= ?\d))?"
)
_DAY, _YEAR = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_NOT_A_RESULT = r"(?![\d/]|[.,]\d| ?(?:[pn]g|mm3?|ml|points)\b| ?%)"
_DATES = [
    re.compile(rf"(?<![\w./]){pattern}", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/.](?P<month>[01]?\d)[-/.](?P<day>[0-3]?\d)\b",
        r"(?P<day>[0-3]?\d)(?P<mark>[-/.])(?P<either>[0-3]?\d)(?P=mark)(?P<year>(?:19|20)?\d\d)\b",
        rf"{_DAY}(?: of |[-. ]{{0,2}}){_MONTH},?[- ]?{_YEAR}",
        rf"{_DAY}-{_MONTH}-(?P<year>\d\d)\b",
        rf"{_MONTH} {_DAY}(?:,? |/)(?P<year>(?:19|20)\d\d|(?<=/)\d\d)\b",
        rf"{_MONTH}(?: of |,? |-){_YEAR}",
        rf"(?P<month>[01]?\d)/{_YEAR}\b",
        rf"{_YEAR}-(?P<month>[01]\d)\b",
        rf"(?:(?<=on )|(?<=the )|(?<=dated )|(?=\d+[a-z])){_DAY}(?: of)? {_MONTH}",
        rf"{_MONTH}[ -]['’]?(?P<day_or_year>\d\d?)(?:st|nd|rd|th)?{_NOT_A_RESULT}",
        rf"(?P<last>last )?{_MONTH}(?P<last_year> (?:of )?last year)?",
        r"(?:(?<=\bon )|(?<=dated ))(?P<day>[0-3]?\d)/(?P<either>[0-3]?\d)\b(?<!/30)",
        # A year alone could be a result, so it needs a word that leads to a time, or a thing that happened in it.
        rf"(?:(?<=\bin )|(?<=since )|(?<=until )|(?<=\bthe )|(?<=\bher )|(?<=\bhis )"
        r"|(?<=from )|(?<=between )|(?<=\()(?=\d{4}\))|(?<=early )|(?<=late )|(?<=mid-)|(?<=with )"
        rf"|(?<=20\d\d, )|(?<=20\d\d and )|(?=20[0-3]\d\)?:))"
        rf"(?P<year>199\d|20[0-3]\d){_NOT_A_RESULT}(?! (?:NIA|criteria|framework|research))",
    )
]
_SEASON = r"(?:spring|summer|autumn|fall|winter|christmas|easter)"
_OCCASION = r"(?:visit|review|assessment|appointment|attendance|scan|study|mri|testing|clinic|occasion|evaluation)"
_SPAN = (
    r"(?:about |some |nearly |almost |just )?(?P<count>\d+(?:\.\d+)?) (?P<unit>years?|yrs?|months?|mos?|weeks?|wks?)"
)
_DAYS = {"y": 365.25, "m": 30.4, "w": 7}
_AGO = re.compile(
    rf"\b{_SPAN} (?:ago|earlier|before|previously|prior|back)\b"
    rf"|\b(?P<over>over|in the (?:past|last)|during)(?: the)?(?: past| last| preceding)? "
    rf"(?:{_SPAN.replace('?P<', '?P<over_')})\b"
)
_SEASONS_AGO = re.compile(rf"(?<=\d ){_SEASON}s(?= ago)")
_VAGUE = {
    "any": "at some visit",
    "this": rf"today|now(?! \d)|currently|at present|(?:on |at )?this (?:morning|afternoon|time|year|{_OCCASION})"
    r"|(?:the )?(?:current|latest)(?= \w)",
    "first": rf"(?:(?:the|her|his|your) )?(?:baseline|(?:first|initial) {_OCCASION})|pre ?treatment"
    r"|initially|originally|at (?:presentation|diagnosis)|first (?:seen|assessed|tested)"
    r"|(?:we|i) first (?:met|saw)|(?:when )?(?:she|he|you) first (?:came|attended|presented)",
    "last": rf"last time|(?:(?:the|her|his|your|our|my) )?last {_OCCASION}|last (?:seen|saw|met|tested|assessed)",
    "earlier": rf"previously|(?:(?:the|her|his|your) )?(?<!no )(?:previous|prior(?! to)|earlier)(?: {_OCCASION})?"
    rf"|last {_SEASON}|in the {_SEASON}|had been(?= \d)|having been|at (?:that|the) time(?! of)|(?:at|on) referral"
    r"|(?:in|at) (?:your|the gp) (?:surgery|practice|office)|when seen by you|back then",
}
_VAGUE_TIME = re.compile(
    r"\b(?:(?P<last_year>last year)|" + "|".join(f"(?P<{name}>{words})" for name, words in _VAGUE.items()) + r")\b"
)
_UNPLACED = re.compile(
    r"\b(?:\d+ \w+ (?:ago|back)|used to(?= be| score| have)|(?<=was )once|at the (?:start|beginning)|before \w+ing"
    r"|(?:her|his|your) (?:best|worst|highest|lowest)(?= (?:ever|score|result|mmse|moca|ace))"
    rf"|(?:second|third|fourth|2nd|3rd|4th) {_OCCASION}"
    r"|(?:another|an outside|a different|a private) (?:hospital|clinic|provider|neurologist))\b"
)
# Words before a time that make it the start of a change, and not the time of a result.
_SINCE = re.compile(
    r"\b(?:since|than|(?:compared|comparison) (?:with|to)|relative to|versus|vs|from|as)"
    r"(?: (?:it|was|that|in|at|on|of|the|her|his|your|when|early|late))* when_(\d+)(?! (?:of |was )?\d)"
)
_COMPARATIVES = {"below": "lower", "above": "higher"}
_BETWEEN = re.compile(r"\bbetween when_(\d+) and when_\d+")
_BELOW_THEN = re.compile(r"\b(below|above) (?=when_)")
_DATED = ("number", "quality", "fact", "subject")
_MOVES = (*TRENDS, "decreased", "increased")


@dataclass
class Times:
    """The times of one sentence. Each leaves a mark in the text, as "when_0", that the terms then hold."""

    today: datetime.date | None  # the date of the visit
    found: list[When] = field(default_factory=list)

    def marked(self, sentence: str) -> str:
        """The sentence, spelled, with a mark for each time."""
        for pattern in _DATES:
            sentence = pattern.sub(self._mark_date, sentence)
        text = _VAGUE_TIME.sub(self._mark_vague, _AGO.sub(self._mark_ago, _SEASONS_AGO.sub("years", spelled(sentence))))
        text = _UNPLACED.sub(lambda match: self._mark(unplaced(match[0])), text)
        text = _BELOW_THEN.sub(lambda match: f"{_COMPARATIVES[match[1]]} than ", " ".join(text.split()))
        return _SINCE.sub(r"since_\1", _BETWEEN.sub(r"since_\1", text))

    def as_terms(self, terms: Iterable[Term]) -> Iterator[Term]:
        """Each mark as a term: of the kind "when" for the time of a result, and "time" for the start of a change."""
        for term in terms:
            mark = re.fullmatch(r"(when|since)_(\d+)", term.text)
            if not mark or int(mark[2]) >= len(self.found):
                yield term
                continue
            when = self.found[int(mark[2])]
            if mark[1] == "when":
                yield Term("when", "", when.words, setting=Setting(when=when))
            else:
                yield Term("time", "earlier", when.words, setting=Setting(since=when))

    def _mark(self, when: When, kind: str = "when") -> str:
        self.found.append(when)
        return f" {kind}_{len(self.found) - 1} "

    def _mark_date(self, match: re.Match[str]) -> str:
        periods = tuple(_periods(match.groupdict(), self.today))
        is_before = match.groupdict().get("last") or match.groupdict().get("last_year")
        return self._mark(When(match[0], "earlier" if is_before else "any", periods, is_dated=True))

    def _mark_ago(self, match: re.Match[str]) -> str:
        days = float(match["count"] or match["over_count"]) * _DAYS[(match["unit"] or match["over_unit"])[0]]
        periods: tuple[Period, ...] = ()
        if self.today and days < 100 * _DAYS["y"]:
            slack = min(days / 3, _DAYS["y"] / 2)
            periods = ((self.today - datetime.timedelta(days + slack), self.today - datetime.timedelta(days - slack)),)
        # What was done some weeks ago may be part of this visit's work-up.
        when = When(match[0], "any" if days < _DAYS["y"] / 3 else "earlier", periods)
        return self._mark(when, "since" if match["over"] else "when")

    def _mark_vague(self, match: re.Match[str]) -> str:
        if match["last_year"]:
            periods = (_period(self.today.year - 1),) if self.today else ()
            return self._mark(When(match[0], "earlier", periods))
        visits = next(name for name in _VAGUE if match[name])
        return self._mark(When(match[0], visits))  # type: ignore[arg-type]


def unplaced(words: str) -> When:
    """An occasion that may be any visit, or none. So a visit can bear a result out, but not contradict it."""
    return When(words, "any", is_dated=True)


def is_time(label: str) -> bool:
    """Whether a table's label is a time and little else."""
    text = Times(None).marked(f"in {label}")
    return bool(re.fullmatch(r"in (?:[a-z]+ )?(?:\(? ?when_\d+ ?\)? ?)+(?:visit|score|result)?|in current", text))


def _periods(parts: dict[str, str | None], today: datetime.date | None) -> Iterator[Period]:
    """Each reading of a date. 03/06 is in March or in June, and "May 24" is a day or a year."""
    month, day, year = parts.get("month"), parts.get("day"), parts.get("year")
    if month and not month.isdigit():
        month = str(_MONTHS.index(month[:3].lower()) + 1)
    readings = [(year, month, day)]
    if either := parts.get("either"):
        readings = [(year, either, day), (year, day, either)]
    elif number := parts.get("day_or_year"):
        readings = [(number, month, None), (None, month, number)]
    for reading in readings:
        whole_year, whole_month, whole_day = (int(part) if part else None for part in reading)
        try:
            if whole_year is not None:
                yield _period(whole_year + 2000 if whole_year < 100 else whole_year, whole_month, whole_day)
            elif today:
                this_year = _period(today.year, whole_month, whole_day)
                if this_year[0] <= today and not parts.get("last_year"):
                    yield this_year
                if this_year[1] >= today or parts.get("last_year") or parts.get("last"):
                    yield _period(today.year - 1, whole_month, whole_day)
        except ValueError:  # this reading is no date, as the 25th month is not
            continue


def _period(year: int, month: int | None = None, day: int | None = None) -> Period:
    first = datetime.date(year, month or 1, day or 1)
    return first, datetime.date(year, month or 12, day or calendar.monthrange(year, month or 12)[1])


def dated(terms: list[Term], lingering: When | None) -> list[Term]:
    """A time goes to the result just before it. With none there, it holds from its phrase until another time.

    `lingering` is the time that an earlier sentence or a heading set.
    """
    terms = _paired_in_order(terms)
    since = next((term.setting.since for term in terms if term.setting.since), None)
    start = since if since and since.is_dated else EARLIER  # of "from 27"
    found: list[Term] = []
    standing = outside_brackets = lingering
    for phrase, following in pairwise([*_phrases(terms), [Term("joint", "close")]]):
        if phrase[0].meaning == "open":
            outside_brackets = standing
        elif phrase[0].meaning == "close" and has_kind(found, *_DATED):
            standing = outside_brackets
        elif phrase[0].meaning == "break" and phrase[0].text != "when":
            standing = None
        own, standing, trailing = _times_in(phrase, standing)
        if trailing and _is_afterthought(phrase) and following[0].text != ":":
            found = _with_last_result_at(trailing, found, listed=phrase[0].text == "and")
        for place, term in enumerate(phrase):
            when = own.get(place, standing)
            if term.quantity and term.quantity.role == "earlier":
                when = replace(when, or_now=False) if when and when.visits != "this" and place in own else start
                term = replace(term, quantity=replace(term.quantity, role=""))
            elif term.kind == "fact" and place and phrase[place - 1].text == "from":  # "from MCI to dementia"
                when = EARLIER
            elif _is_a_change(term) and (term.quantity or trailing):  # a time beside it is that of a result
                when = None
            if term.kind != "when":
                found.append(replace(term, setting=Setting(when, since)) if term.kind in _DATED else term)
    return found


def _paired_in_order(terms: list[Term]) -> list[Term]:
    """In "27, 25 and 22 in 2022, 2023 and 2024", each time is moved to its number."""
    kinds = [term.kind for term in terms if term.kind in ("number", "when")]
    times = [term for term in terms if term.kind == "when"]
    if len(times) < 2 or kinds != ["number"] * len(times) + ["when"] * len(times):
        return terms
    paired = []
    for term in terms:
        if term.kind != "when":
            paired += [term, times.pop(0)] if term.kind == "number" else [term]
    return paired


def _is_a_change(term: Term) -> bool:
    return term.quantity.role == "change" if term.quantity else term.kind == "quality" and term.meaning in _MOVES


def _phrases(terms: list[Term]) -> list[list[Term]]:
    phrases: list[list[Term]] = []
    for term in terms:
        if term.kind == "joint" or not phrases:
            phrases.append([])
        phrases[-1].append(term)
    return phrases


def _times_in(phrase: list[Term], standing: When | None) -> tuple[dict[int, When], When | None, When | None]:
    """The times that follow a number, by the number's place; the time that then stands; and the phrase's last time."""
    own: dict[int, When] = {}
    number, last = None, None
    for place, term in enumerate(phrase):
        if term.kind == "number":
            number = place
        elif term.kind == "when" and (last := term.setting.when):
            if number is None:
                standing = replace(last, or_now=_dates_an_event(phrase[:place]))
            elif phrase[number].quantity and (number not in own or last.is_dated):
                own[number] = last
    numbers = [place for place, term in enumerate(phrase) if term.kind == "number"]
    is_one_result = not any(map(_is_a_change, phrase))
    if len(own) == len(numbers) == 1 and is_one_result:  # "was low at 22 in March": all of it was then
        own = dict.fromkeys(range(len(phrase)), own[numbers[0]])
    return own, standing, last


def _dates_an_event(before: list[Term]) -> bool:
    """Whether a time is that of something else, as in "she started donepezil in March and her MMSE is 22"."""
    names_a_result = any(term.kind in ("subject", "quality") and term.meaning != "foreign" for term in before)
    is_opening = sum(term.kind != "joint" for term in before) <= 2 or has_word(before, "when")
    return not (names_a_result or has_clinical_fact(before) or is_opening)


def _is_afterthought(phrase: list[Term]) -> bool:
    """As in "MMSE 26 (March 2024)" and "81 and 25 in January"."""
    kinds = {term.kind for term in phrase} - {"joint", "when", "neutral", "unknown"}
    return (not kinds and phrase[0].meaning in ("open", "comma")) or (kinds == {"number"} and phrase[0].text == "and")


def _with_last_result_at(when: When, found: list[Term], *, listed: bool) -> list[Term]:
    """The last phrase's terms at this time, unless they have their own. One of a list must already be in the past."""
    start = max((place for place, term in enumerate(found[:-1]) if term.kind == "joint"), default=0)

    def is_open(term: Term) -> bool:
        had = term.setting.when
        is_vague = had is not None and had.visits == "earlier" and not had.is_dated and not had.periods
        return term.kind in _DATED and ((is_vague and when.visits != "this") or (had is None and not listed))

    return [
        replace(term, setting=replace(term.setting, when=when)) if place >= start and is_open(term) else term
        for place, term in enumerate(found)
    ]
