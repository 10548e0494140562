"""R_consistency: whether a report's Reasoning entails its Diagnosis, by natural-language inference (NLI)."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from emad.catalogue.variables import FUNCTION, TESTS
from emad.clinical.assessment import Assessment
from emad.core.errors import ModelError
from emad.language.claims import Reader
from emad.language.closed.lexicon import terms
from emad.language.closed.reader import read_closed
from emad.language.layout import parsed
from emad.language.prose_conclusions import CONCLUDING_SUBJECTS
from emad.language.rewards import stated_stage
from emad.model.hub import from_hub

# A general NLI model knows no stage by its name, and draws no clinical inference. These say what each stage needs of
# the scores, in words that it can judge.
HYPOTHESES = {
    "CN": "The scores are normal.",
    "MCI": "At least one result is not in the normal range.",
    "Dementia": "A test or rating shows an abnormality.",
}
_REWARD_BY_LABEL = {"entailment": 1.0, "neutral": 0.5, "contradiction": 0.0}
_SCORES = (*TESTS, *FUNCTION)


@dataclass
class Consistency:
    """A reward: 1 for entailment, 0 for contradiction, and ½ for neither or where no stage is claimed."""

    name: str  # of the NLI model
    reader: Reader = read_closed
    _cache: dict[tuple[str, str], float] = field(default_factory=dict)

    def __call__(self, draft: str, case: Assessment) -> float:
        stage, text = stated_stage(draft, self.reader), premise(draft, self.reader)
        if stage not in HYPOTHESES or not text:
            return _REWARD_BY_LABEL["neutral"] if stage == "Undetermined" else 0.0
        if (text, stage) not in self._cache:
            self._cache[text, stage] = self._score(text, HYPOTHESES[stage])
        return self._cache[text, stage]

    @torch.no_grad()
    def _score(self, text: str, hypothesis: str) -> float:
        tokenizer, model = load_nli(self.name)
        logits = model(**tokenizer(text, hypothesis, truncation=True, return_tensors="pt")).logits
        return _REWARD_BY_LABEL[model.config.id2label[int(logits.argmax())].lower()]


@cache
def load_nli(name: str) -> tuple[Any, Any]:
    with torch.random.fork_rng([]):  # loading draws random numbers, and a resumed run loads at another step
        model = from_hub(AutoModelForSequenceClassification, name).eval()
    if {label.lower() for label in model.config.id2label.values()} != _REWARD_BY_LABEL.keys():
        raise ModelError(f"{name} is not an NLI model: its labels are not {', '.join(_REWARD_BY_LABEL)}.")
    return from_hub(AutoTokenizer, name), model


def premise(draft: str, reader: Reader = read_closed) -> str:
    """The Reasoning's sentences on tests and ratings, without their brackets. A restated diagnosis is left out."""
    sentences = [re.sub(r" \([^)]*\)", "", line.text) for line in parsed(draft) if line.section == "Reasoning"]
    return " ".join(text for text in sentences if _is_on_scores(text, reader))


def _is_on_scores(sentence: str, reader: Reader) -> bool:
    """It names a test or a rating, and says nothing that the reader does not know, nor anything of the stage."""
    if reader is read_closed:
        words = list(terms(sentence))
        return any(word.meaning in _SCORES for word in words) and all(word.kind != "unknown" for word in words)
    reading = reader(sentence, {})
    subjects = {claim.subject for claim in reading.claims}
    return not reading.unread and not subjects.isdisjoint(_SCORES) and subjects.isdisjoint(CONCLUDING_SUBJECTS)
