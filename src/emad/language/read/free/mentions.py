"""Phrases bound to the subjects that a sentence mentions: what is said, of which subject, on which side."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from emad.catalogue.measure import SIDES
from emad.catalogue.structures import CORTEX
from emad.language.read.claims import KNOWLEDGE, PRESENT, Quantity, Setting
from emad.language.read.free.phrases import LISTING, PERSONAL, Phrase, joined
from emad.language.read.free.terms import FINDINGS, PLURAL, Term, has_meaning, has_word
from emad.language.topics import TOPICS, has_sides, measures_of

_OPPOSITE = {"left": "right", "right": "left"}
# "PET" and "plasma" alone stand for their usual test, but "no PET" denies every kind.
_KINDS = {
    "amyloid_pet_centiloid": (re.compile(r"pet|positron|molecular"), "pet"),
    "plasma_ptau217": (re.compile(r"(?!.*tau)"), "plasma"),
}
_MEASURED = re.compile(r"volum|measured")
_PREPOSITIONS = ("on", "in", "at", "by", "from", "regarding", "for", "according", "using", "as")
# The subject of a quality that has none, where the subject before it will not do.
_IMPLIED = {"atrophic": "mri", "impaired": "cognition", "worsened": "cognition"}
_NOUNS = dict.fromkeys(("structures", "volumes", "regions", "brain"), "mri")
_NOUNS |= dict.fromkeys(("scores", "tests", "testing"), "testing")
_CAUSES = ("alzheimers", "continuum")
_OF_A_FACT = ("abnormal", "negative", "positive", "normal", *KNOWLEDGE)


@dataclass(eq=False)
class Mention:
    """A subject, with the words that the sentence has said of it so far."""

    subject: str
    side: str | None = None
    qualities: list[Term] = field(default_factory=list)
    numbers: list[Quantity] = field(default_factory=list)
    lean: str | None = None  # the side that a comparison is about
    plural: bool = False
    only_measured: bool = False  # it speaks of volumes, and not of the scan as a whole
    kind: str | None = None  # the topic of all its kind, where its words name no more than that
    earlier: bool = False  # it is said against an earlier time
    denial: str = ""  # "no MRI", "no sign of amyloid": the meaning of a negation that found nothing to turn
    beside: str | None = None  # the fact that it is offered in support of
    background: bool = False  # "on the MMSE, ...": it may be named without anything being said of it
    setting: Setting = PRESENT  # of the words that name it

    def says(self, *meanings: str) -> bool:
        return has_meaning(self.qualities, *meanings)


@dataclass
class Binding:
    mentions: list[Mention] = field(default_factory=list)
    facts: list[tuple[Term, list[Term]]] = field(default_factory=list)  # each with the qualities said of it
    unread: list[str] = field(default_factory=list)
    # The rest is what one phrase leaves for the next.
    current: list[Mention] = field(default_factory=list)  # what a phrase without a subject speaks of
    outside: list[Mention] | None = None  # `current`, as it was when a bracket opened
    waiting: list[Mention] = field(default_factory=list)  # listed subjects whose predicate is still to come
    quoted: list[Mention] = field(default_factory=list)  # listed subjects with a number, and no verb or predicate
    leading: list[Phrase] = field(default_factory=list)  # phrases that came before any subject
    said: list[Term] = field(default_factory=list)  # the last qualities, for "as is the right"
    said_first: bool = False  # they stood before their subject, so they reach the subjects listed after it
    appended: list[tuple[Mention, list[Term]]] = field(default_factory=list)  # "..., and the amygdala", with `said`
    excepted: list[Mention] = field(default_factory=list)  # "tau, but not amyloid, ...": the opposite is to be said
    side: str | None = None  # from "on the left, ..."
    earlier: bool = False
    numbers: list[tuple[tuple[Mention, ...], Quantity]] = field(default_factory=list)

    def add(self, phrase: Phrase) -> None:
        self._follow_brackets(phrase)
        if phrase.joint == "break":
            self._drop_leading()
        phrase = self._without_facts(self._readable(phrase))
        if not phrase.terms:
            return
        self.earlier |= bool(phrase.all("time")) and not self.mentions
        if subject := self._subject(phrase):
            self._name(subject, phrase)
        elif not self.current:
            self.leading.append(phrase)
        elif phrase.all("side", "quality", "number", "negation", "time", "lean"):
            self._continue(phrase)

    def finish(self) -> None:
        self._drop_leading()
        self._share_numbers()
        for mention, said in self.appended:
            if not (mention.qualities or mention.numbers or mention.denial):
                mention.qualities = said
        spoken_of = {mention.subject for mention in self.mentions if mention.qualities or mention.numbers}
        for mention in self.mentions:
            # The MRI is only the background of "MRI: the hippocampi are small".
            holds_another = any(joined(mention.subject, each) == each for each in spoken_of)
            is_covered = mention.subject in spoken_of or (holds_another and mention.subject not in FINDINGS)
            mention.background |= is_covered and mention.side not in SIDES

    def _share_numbers(self) -> None:
        """As many numbers as subjects go to them in order. Otherwise each subject has them all."""
        shared = defaultdict(list)
        for mentions, number in self.numbers:
            is_earlier = number.role == "earlier" or bool(number.setting.past)
            shared[mentions, number.unit == "percentile", is_earlier].append(number)
        for (mentions, *_), numbers in shared.items():
            for place, mention in enumerate(mentions):
                mention.numbers += [numbers[place]] if len(numbers) == len(mentions) else numbers

    def _readable(self, phrase: Phrase) -> Phrase:
        """A phrase that asserts nothing about the evidence is replaced, so that nothing later is said of it."""
        if phrase.supposed or (phrase.strays and (self.mentions or self.facts)):
            self.unread.append(" ".join(dict.fromkeys(term.text for term in phrase.terms)).strip(" ."))
            return Phrase(phrase.joint, [Term("subject", "foreign")])
        self.unread += [term.text for term in phrase.all("unknown")]
        return phrase

    def _drop_leading(self) -> None:
        """What was said before any subject, in a clause that then named none."""
        for phrase in self.leading:
            self.unread += [term.text for term in phrase.all("quality", "number", "negation", "side", "time")]
        self.leading = []

    def _follow_brackets(self, phrase: Phrase) -> None:
        if phrase.bracketed and self.outside is None:
            self.outside = self.current
        elif not phrase.bracketed and self.outside is not None:
            self.current, self.outside = self.outside or self.current, None

    def _without_facts(self, phrase: Phrase) -> Phrase:
        """Facts stand alone. In a phrase with no other subject, "negative" or "unknown" is said of a fact."""
        facts = phrase.all("fact")
        named = [fact for fact in facts if fact.meaning not in PERSONAL]
        owner = next((fact for fact in named if fact.meaning in _CAUSES), named[-1] if named else None)
        doubted = has_meaning(named, *_CAUSES) and has_meaning(phrase.terms, "rated", "settled")
        owned = owner and owner.meaning != "assay" and (doubted or phrase.first("subject") in (None, "apoe", "history"))
        qualities = [term for term in phrase.all("quality") if owned and term.meaning in _OF_A_FACT]
        self.facts += [(fact, qualities if fact is owner else []) for fact in facts]
        rest = [term for term in phrase.terms if term.kind != "fact" and term not in qualities]
        beside = [Term("beside", "" if fact.negated or qualities else fact.meaning) for fact in named]
        return replace(phrase, terms=rest + beside)

    def _subject(self, phrase: Phrase) -> str | None:
        subject, before = phrase.first("subject"), self.current[-1].subject if self.current else None
        is_broad = subject in TOPICS or subject in CORTEX
        if phrase.all("unknown") and (is_broad or (not subject and phrase.all("quality", "number"))):
            return subject if subject in FINDINGS else "foreign"  # the word not known may be the true subject
        if phrase.bracketed and subject == before and subject and not has_sides(subject):
            return None  # the unit in "amyloid PET (80 Centiloids)" names no second subject
        if subject == "cognition" and before in measures_of("testing") and phrase.joint in ("comma", "with"):
            return None  # "a MoCA of 17, showing cognitive impairment" speaks of the MoCA
        return subject or _implied_subject(phrase, before)

    def _name(self, subject: str, phrase: Phrase) -> None:
        mention, listed = self._mention(subject, phrase), phrase.joint in LISTING and not phrase.bracketed
        if self.waiting and phrase.terms[0].meaning == "not" and not phrase.all("quality", "number"):
            mention.denial = "sign"
            self.excepted.append(mention)
            self.mentions.append(mention)
            return
        waiting = self._listed_with(mention, phrase) if listed else []
        bare = not phrase.all("quality", "number") and not phrase.is_clause
        if listed and self.current and has_sides(subject) and (waiting or (bare and self.said_first)):
            mention.side = mention.side or self.current[-1].side
        if bare and listed and not waiting and self.mentions:
            self._append(mention, phrase)
        self.mentions.append(mention)
        self.current = [mention] if bare else [*waiting, mention]
        if not phrase.bracketed:
            self.waiting = [*waiting, mention] if bare and not mention.background and not mention.qualities else []
        if phrase.all("beside"):
            for each in [*waiting, mention]:
                each.background, each.beside = True, phrase.first("beside")
        for part in [*self._taken_leading(mention), phrase]:
            self._say(part)
        self._share_with_quoted(mention, phrase, listed)

    def _share_with_quoted(self, mention: Mention, phrase: Phrase, listed: bool) -> None:
        """In "an FAQ of 12 and an MMSE of 20 are abnormal", the plural verb shows that both are meant."""
        earlier, self.quoted = self.quoted if listed else [], []
        if not phrase.all("number") or mention.subject in TOPICS or mention.plural:
            return
        if not (phrase.is_clause or mention.qualities):
            self.quoted = [*earlier, mention]
        elif phrase.joint == "and" and has_word(phrase.terms, "are", "were"):
            for each in earlier:
                each.qualities = each.qualities or mention.qualities

    def _mention(self, subject: str, phrase: Phrase) -> Mention:
        plural = any(PLURAL.search(term.text) for term in phrase.all("subject"))
        background = phrase.terms[0].text in _PREPOSITIONS
        mention = Mention(subject, self._side(phrase), plural=plural, denial=_denial(phrase), background=background)
        mention.setting = next((term.setting for term in phrase.all("subject")), PRESENT)
        mention.only_measured = any(_MEASURED.search(term.text) for term in phrase.terms)
        if subject in _KINDS and _KINDS[subject][0].match(phrase.all("subject")[0].text):
            mention.kind = _KINDS[subject][1]
        return mention

    def _listed_with(self, mention: Mention, phrase: Phrase) -> list[Mention]:
        """The waiting subjects that share this phrase's predicate, and a side that follows it."""
        comma, waiting = phrase.joint == "comma", self.waiting
        if phrase.precedes("quality", "subject") or (comma and has_word(phrase.terms, "is", "was")):
            return []
        if comma:  # in "both markers, amyloid and tau, ..." the first only announces the others
            waiting = [each for each in waiting if not _announces(each.subject, mention.subject)]
        if phrase.precedes("subject", "side"):
            for each in waiting:
                each.side = each.side or mention.side
        return waiting

    def _append(self, mention: Mention, phrase: Phrase) -> None:
        """The atrophy in "atrophy of A and B" is said of B. So is "A is small, and B", unless more follows."""
        before = self.mentions[-1]
        if self.said_first:
            mention.qualities, mention.denial, mention.earlier = self.said, "", before.earlier
        elif phrase.joint == "and" and before.qualities:
            self.appended.append((mention, self.said))

    def _taken_leading(self, mention: Mention) -> list[Phrase]:
        """A leading side holds for the whole sentence, and the rest for its first subject."""
        self.side = next((side for phrase in self.leading if (side := phrase.first("side"))), self.side)
        mention.side = mention.side or self.side
        leading, self.leading = self.leading, []
        return leading

    def _side(self, phrase: Phrase) -> str | None:
        side = phrase.first("side")
        last = next((mention.side for mention in reversed(self.mentions) if mention.side in SIDES), None)
        if side in ("same", "other") and last is None:
            self.unread += [term.text for term in phrase.all("side") if side == "other"]
            return None
        if side == "other" and last:
            return _OPPOSITE[last]
        return last if side == "same" else side

    def _continue(self, phrase: Phrase) -> None:
        side, last = self._side(phrase), self.current[-1]
        if side == "both" and len(self.current) == 1 and (last.side in SIDES or not has_sides(last.subject)):
            self.current = self.mentions[-(3 if phrase.all("side")[0].text.startswith("all") else 2) :]
        elif side and side != last.side:
            self._turn_to(side, phrase)
        elif self.waiting and not phrase.bracketed and phrase.all("quality", "number"):
            self.current = self.waiting
        if phrase.all("quality", "number") and not phrase.bracketed:
            self.waiting = []
        self._say(phrase)

    def _turn_to(self, side: str, phrase: Phrase) -> None:
        """A new side narrows a mention that had none, if it is all that the phrase adds. Otherwise it starts one."""
        adds = phrase.all("quality", "number", "negation")
        if not any(mention.side or (adds and (mention.qualities or phrase.bracketed)) for mention in self.current):
            for mention in self.current:
                mention.side = side
            return
        for mention in self.current:
            mention.background |= phrase.bracketed
        self.current = [Mention(mention.subject, side, earlier=mention.earlier) for mention in self.current]
        self.mentions += self.current
        follows_trend = phrase.joint == "and" and has_meaning(self.said, "fell", "rose", "decreased", "increased")
        if not adds or (follows_trend and not phrase.all("quality")):
            phrase.terms.append(Term("echo", "also"))

    def _say(self, phrase: Phrase) -> None:
        qualities = phrase.all("quality") or self._echoed(phrase)
        if not qualities and phrase.all("negation") and not phrase.all("subject"):
            self.unread += [term.text for term in phrase.all("negation")]
        for mention in self.current:
            mention.qualities = mention.qualities + qualities
            mention.denial = "" if qualities else mention.denial
            mention.earlier |= self.earlier or bool(phrase.all("time"))
            mention.lean = phrase.first("lean") or mention.lean
        if phrase.all("quality") and not phrase.bracketed:
            while self.excepted:
                self.excepted.pop().qualities = _opposite(qualities)
            self.said, self.said_first = qualities, phrase.precedes("quality", "subject")
        elif phrase.all("number") and phrase.all("subject") and not phrase.bracketed:
            self.said_first = False
        for term in phrase.all("number"):
            if term.quantity:
                self.numbers.append((tuple(self.current), replace(term.quantity, setting=term.setting)))

    def _echoed(self, phrase: Phrase) -> list[Term]:
        """The qualities left unsaid in "as is the right", "but the right is not" and "but not the MoCA"."""
        ends = [term.meaning for term in (phrase.terms[0], *[t for t in phrase.terms if t.text != "."][-1:])]
        said = [term for term in self.said if term.meaning != "alone"]
        if phrase.all("negation") and phrase.all("subject", "side") and "not" in ends:
            return _opposite(said)
        return said if phrase.all("echo") and not phrase.all("negation") else []


def bound(found: list[Phrase]) -> Binding:
    binding = Binding()
    for phrase in found:
        binding.add(phrase)
    binding.finish()
    return binding


def _implied_subject(phrase: Phrase, before: str | None) -> str | None:
    """The subject of "there is no atrophy" is the scan, unless it goes on from a part of the scan."""
    quality = next((term.meaning for term in phrase.all("quality") if term.meaning in _IMPLIED), None)
    if quality is None:
        nouns = (_NOUNS[term.text] for term in phrase.terms if term.text in _NOUNS)
        return next(nouns, None) if phrase.all("quality") and not before else None
    if before and phrase.joint == "close":  # the subject stands before the brackets
        return None
    implied = _IMPLIED[quality]
    if before and (before == "foreign" or joined(before, implied) or (quality == "worsened" and has_sides(before))):
        return None
    return implied


def _opposite(qualities: list[Term]) -> list[Term]:
    return [replace(term, negated=not term.negated) for term in qualities]


def _denial(phrase: Phrase) -> str:
    """Only a negation that stands before a test denies the test: "no MRI", but not "the MRI shows nothing"."""
    meaning = phrase.first("negation") or ""
    return "sign" if meaning and meaning != "record" and phrase.precedes("subject", "negation") else meaning


def _announces(wide: str, narrow: str) -> bool:
    return wide != narrow and joined(wide, narrow) == narrow
