"""Text metrics of a draft against its reference: BLEU, METEOR, ROUGE-L and BERTScore."""

from collections.abc import Callable, Sequence
from typing import cast

from nltk.translate.meteor_score import single_meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import sentence_bleu
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from torch import Tensor
from torchmetrics.functional.text import bert_score
from transformers import AutoModel, AutoTokenizer

from emad.evaluation.bootstrap import mean, resamples, table_of
from emad.evaluation.paper.drafting import AFTER, BEFORE, Drafter, Trial
from emad.evaluation.result_table import Table
from emad.language.write.draft import Line, completed, parsed
from emad.model.hub import from_hub

Metric = Callable[[str, str], float]  # of a draft against its reference
_BERTSCORE_DEPTH = 0.8  # of the encoder's layers; BERTScore's authors read their models at about this depth


class _NoSynonyms:
    """Stands in for WordNet, which is in no wheel. METEOR then matches words and stems."""

    def synsets(self, word: str) -> list:
        return []


def text_metrics_table(drafter: Drafter, encoder: str) -> Table:
    """Where some of the visits have a written report, only they are scored."""
    trials = drafter.held_out
    has_own = any(trial.record.report for trial in trials)
    scored = [row for row, trial in enumerate(trials) if trial.record.report or not has_own]
    references = [_prose(trials[row].reference, trials[row]) for row in scored]
    metrics, weights, rows = text_metrics(encoder), resamples([trials[row].record.person for row in scored]), {}
    for title, policy in (("The draft before GRPO", BEFORE), ("emad's draft", AFTER)):
        drafts = [_prose(parsed(drafter.held_out_drafts[policy][row]), trials[row]) for row in scored]
        rows[title] = {name: mean([*map(metric, drafts, references)], weights) for name, metric in metrics.items()}
    return table_of(f"Text metrics against the reference, on {len(scored)} held-out visits", rows)


def text_metrics(encoder: str) -> dict[str, Metric]:
    rouge, split = RougeScorer(["rougeL"]), Tokenizer13a()
    tokenizer, model = from_hub(AutoTokenizer, encoder), from_hub(AutoModel, encoder).eval()
    layer = round(_BERTSCORE_DEPTH * model.config.num_hidden_layers)

    def bert_f1(draft: str, reference: str) -> float:
        # One pair at a time: torchmetrics 1.9 sorts a batch's drafts and references by length and does not undo it.
        scores = bert_score(draft, reference, model=model, user_tokenizer=tokenizer, num_layers=layer, truncation=True)
        return float(cast(Tensor, scores["f1"]))

    return {
        "BLEU": lambda draft, reference: sentence_bleu(draft, [reference]).score / 100,
        "METEOR (stems only)": lambda draft, reference: single_meteor_score(
            split(reference).split(), split(draft).split(), wordnet=_NoSynonyms()
        ),
        "ROUGE-L": lambda draft, reference: rouge.score(reference, draft)["rougeL"].fmeasure,
        f"BERTScore ({encoder})": bert_f1,
    }


def _prose(lines: Sequence[Line], trial: Trial) -> str:
    return " ".join(completed(line.text, trial.target) for line in lines)
