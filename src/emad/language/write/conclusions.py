"""The wordings of the criteria's conclusions, for writing them and for recognising them."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from emad.catalogue.variables import VARIABLES
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import present
from emad.core.evidence import Evidence, Items
from emad.core.report import STAGES, Stage, Topic
from emad.language.write.phrases import ANSWERS, chosen, every_wording, filled, listed, subject, subjects

_TABLES: dict[Any, dict[str, str]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
STEPS = _TABLES.pop("step")
WORDINGS: dict[Topic, dict[str, str]] = _TABLES
STAGE_WORDS: dict[Stage, str] = {
    "CN": "normal cognition (CN)",
    "MCI": "mild cognitive impairment (MCI)",
    "Dementia": "dementia",
}
_SLOT = re.compile(r"(\{\w+\})")
_STEP = "|".join(map(re.escape, STEPS.values()))
_SLOT_PATTERNS = {  # any other slot holds some text
    "{severity}": "(?:mild |moderate |severe )?",
    "{led}": f"(?:, with (?:{'|'.join(text for text in ANSWERS.values() if 'presentation' in text)}))?",
    "{up_from}": "",
    "{range}": "(?:normal cognition|MCI) or (?:MCI|dementia)",
    "{steps}": f"(?:{_STEP})(?:; (?:and )?(?:{_STEP}))*",
}
LISTED_ANSWERS = {"features_present": "yes", "features_absent": "no"}  # what each says of the features that it lists
_FEATURES = {
    name: row.id
    for row in VARIABLES.values()
    if row.group == "history"
    for name in every_wording(row.phrase or row.name)
}


def template(conclusion: Conclusion, items: Items) -> str:
    """With its choices of words still open, and its values as references."""
    by_measure: dict[tuple[str, str | None], Evidence] = {}  # of a trend and a change, the first is quoted
    for item in present(items, conclusion.evidence if conclusion.quoted is None else conclusion.quoted):
        by_measure.setdefault((item.measure, item.side), item)
    cited = list(by_measure.values())
    text = _with_stage(conclusion)
    for slot, words in {"severity": "", "up_from": "", **conclusion.words}.items():
        text = text.replace(f"{{{slot}}}", words)
    if "{led}" in text:
        text = text.replace("{led}", "".join(f", with {subject(item)}" for item in cited))
    if "{names}" in text:
        text = text.replace("{names}", chosen(subjects(cited, values=False)))
    if "{values}" in text:  # the wording itself says that decline is denied
        quoted = [item for item in cited if (item.id, item.value) != ("decline", "no")]
        scan = [f"the scan at {conclusion.words['scan']}"] if "scan" in conclusion.words else []
        text = text.replace("{values}", ", and ".join([*([_with_values(quoted)] if quoted else []), *scan]))
    if steps := [STEPS[name] for name in conclusion.steps]:
        text = text.replace("{steps}", "; and ".join(filter(None, ["; ".join(steps[:-1]), steps[-1]])))
    doubts = list(dict.fromkeys(item.doubt for item in cited if item.doubt))
    return text.replace("{doubts}", listed(doubts)) if doubts else text


def _with_values(quoted: list[Evidence]) -> str:
    """Results of one earlier visit share their date."""
    shared = ""
    if len(quoted) > 1 and all(item.earlier and item.date == quoted[0].date for item in quoted):
        shared = f", each from {quoted[0].date_text}"
        quoted = [item.model_copy(update={"earlier": False}) for item in quoted]
    return chosen(subjects(quoted, values=True, quote_words=True)) + shared


@cache
def open_wording(conclusion: Conclusion) -> str:
    """Its one wording in a draft, with every slot but the stage open."""
    return chosen(_with_stage(conclusion))


def plain_wording(conclusion: Conclusion, items: Items) -> str:
    return filled(chosen(template(conclusion, items)), items)


def is_worded_as(sentence: str, conclusion: Conclusion, items: Items) -> bool:
    return any(sentence == filled(text, items) for text in every_wording(template(conclusion, items)))


def recognised(sentence: str) -> Conclusion | None:
    """The conclusion that a sentence words, if it words one. The values that it quotes are not looked at."""
    for conclusion, text in _every_wording():
        if sentence.startswith(text.partition("{")[0]) and _pattern(text).fullmatch(sentence):
            lists_something_else = conclusion.name in LISTED_ANSWERS and not listed_features(sentence, conclusion)
            return None if lists_something_else else conclusion
    return None


def listed_features(sentence: str, conclusion: Conclusion) -> list[str]:
    """The variables that "The history includes ..." lists. None, if it lists anything else, as a letter may."""
    before, _, after = WORDINGS[conclusion.topic][conclusion.name].partition("{names}")
    parts = re.split(", | and ", sentence.removeprefix(before).removesuffix(after))
    return [_FEATURES[part] for part in parts] if set(parts) <= _FEATURES.keys() else []


def every_conclusion() -> Iterator[Conclusion]:
    for topic, wordings in WORDINGS.items():
        for name, text in wordings.items():
            stages = STAGES if "{stage}" in text else (None,)
            yield from (Conclusion(topic, name, stage=stage) for stage in stages)


def _with_stage(conclusion: Conclusion) -> str:
    text = WORDINGS[conclusion.topic][conclusion.name]
    return text.replace("{stage}", STAGE_WORDS[conclusion.stage]) if conclusion.stage else text


@cache
def _every_wording() -> list[tuple[Conclusion, str]]:
    """The longest first, since a slot can also hold the words by which a longer wording goes on."""
    longest_first = sorted(every_conclusion(), key=lambda conclusion: -len(_SLOT.sub("", _with_stage(conclusion))))
    return [(each, text) for each in longest_first for text in every_wording(_with_stage(each))]


@cache
def _pattern(text: str) -> re.Pattern[str]:
    parts = (_SLOT_PATTERNS.get(part, ".+") if _SLOT.fullmatch(part) else re.escape(part) for part in _SLOT.split(text))
    return re.compile("".join(parts))
