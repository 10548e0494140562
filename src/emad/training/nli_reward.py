"""R_consistency: whether a report's Reasoning entails its Diagnosis, by natural-language inference (NLI)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from emad.catalogue.variables import FUNCTION, TESTS
from emad.clinical.assessment import Assessment
from emad.clinical.staging import CN, DEMENTIA, MCI, Allowed
from emad.core.errors import ModelError
from emad.language.read.claims import CONCLUDING_SUBJECTS, Reader
from emad.language.read.closed import read_closed
from emad.language.write.draft import is_on_scores, open_conclusions, parsed, stated
from emad.model.hub import from_hub
from emad.training.loop import accelerator

# A general NLI model knows no stage by its name, so each is given by its definition.
HYPOTHESES: dict[Allowed | None, str] = {
    CN: "The person has no cognitive impairment.",
    MCI: "The person has cognitive impairment, and is independent in daily life.",
    DEMENTIA: "The person has cognitive impairment, and needs help in daily life.",
    MCI + DEMENTIA: "The person has cognitive impairment.",
}
_REWARD_BY_LABEL = {"entailment": 1.0, "neutral": 0.5, "contradiction": 0.0}
_BATCH = 32


@dataclass
class Consistency:
    """A reward: 1 for entailment, 0 for contradiction, and ½ for neither, or where there is nothing to judge."""

    name: str  # of the NLI model
    reader: Reader = read_closed
    _judged: dict[tuple[str, str], float] = field(default_factory=dict)

    def __call__(self, draft: str, assessment: Assessment) -> float:
        if pair := self.pair(draft):
            self.judge_all([draft])
            return self._judged[pair]
        return 0.0 if stated(draft, self.reader).allowed is None else _REWARD_BY_LABEL["neutral"]

    def pair(self, draft: str) -> tuple[str, str] | None:
        """The premise and the hypothesis. None if the draft tells of no score, or leaves impairment open."""
        text, hypothesis = premise(draft, self.reader), HYPOTHESES.get(stated(draft, self.reader).allowed)
        return (text, hypothesis) if text and hypothesis else None

    @torch.no_grad()
    def judge_all(self, drafts: Iterable[str]) -> None:
        """In batches, and each pair once."""
        pairs = [pair for pair in dict.fromkeys(map(self.pair, drafts)) if pair and pair not in self._judged]
        for start in range(0, len(pairs), _BATCH):
            (tokenizer, model), batch = load_nli(self.name), pairs[start : start + _BATCH]
            inputs = tokenizer(*map(list, zip(*batch, strict=True)), padding=True, truncation=True, return_tensors="pt")
            labels = model(**inputs.to(model.device)).logits.argmax(1).tolist()
            for pair, label in zip(batch, labels, strict=True):
                self._judged[pair] = _REWARD_BY_LABEL[model.config.id2label[label].lower()]


@cache
def load_nli(name: str) -> tuple[Any, Any]:
    with torch.random.fork_rng([]):  # loading draws random numbers, and a resumed run loads at another step
        model = from_hub(AutoModelForSequenceClassification, name).eval().to(accelerator().device)
    if {label.lower() for label in model.config.id2label.values()} != _REWARD_BY_LABEL.keys():
        raise ModelError(f"{name} is not an NLI model: its labels are not {', '.join(_REWARD_BY_LABEL)}.")
    return from_hub(AutoTokenizer, name), model


@lru_cache(maxsize=1024)
def premise(draft: str, reader: Reader = read_closed) -> str:
    """What the Reasoning makes of the tests and of daily function. A restated diagnosis is left out.

    In set wordings that is its summary of them. In free prose it is each sentence on a score, without its brackets.
    """
    lines = dict.fromkeys(line.text for line in parsed(draft) if line.section == "Reasoning")
    summaries = [line for line in lines if (drawn := open_conclusions().get(line)) and is_on_scores(drawn)]
    if summaries or reader is read_closed:
        return " ".join(summaries)
    return " ".join(re.sub(r" \([^)]*\)", "", line) for line in lines if _tells_of_scores(line, reader))


def _tells_of_scores(sentence: str, reader: Reader) -> bool:
    """It names a test or a rating, and says nothing that the reader does not know, nor anything of the stage."""
    reading = reader(sentence, {})
    subjects = {claim.subject for claim in reading.claims}
    is_on_a_score = not subjects.isdisjoint((*TESTS, *FUNCTION))
    return is_on_a_score and not reading.unread and subjects.isdisjoint(CONCLUDING_SUBJECTS)
