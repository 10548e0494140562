"""Generation with the decoder: greedy for reports, and sampled for training."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from emad.model.decoder import Decoder
from emad.model.llama import Llama

MAX_REPORT_TOKENS = 1000
_HUB_TOKEN_RATIO = 2  # a general tokenizer needs more tokens for a report than our own
# Dropping finished rows copies the KV cache, so it waits until no more than this share of the batch is unfinished.
_SHRINK_BATCH_AT = 0.85
_LOOKUP_NGRAM, _LOOKUP_GUESSES = 4, 7  # tokens that are matched, and tokens that are then guessed
NextToken = Callable[[Tensor], Tensor]  # logits (rows, vocabulary) -> a token for each row


def write_reports(
    decoder: Decoder, prompts: Sequence[Tensor], likely_texts: Sequence[str] = (), max_tokens: int | None = None
) -> list[str]:
    """Greedy decoding, which gives the same report on every run.

    `likely_texts` are texts that a single report may resemble. They make it faster, and do not choose its words.
    """
    if likely_texts and len(prompts) == 1 and isinstance(decoder.causal, Llama):
        source = [token for text in likely_texts for token in decoder.tokens(text)]
        tokens = [_generate_with_lookup(decoder, decoder.causal, prompts[0], source)]
    else:
        tokens = _generate(decoder, prompts, max_tokens or _default_limit(decoder), lambda logits: logits.argmax(1))
    return decoder.tokenizer.decode_batch(tokens)


def sample_reports(
    decoder: Decoder, prompts: Sequence[Tensor], max_tokens: int | None = None, group: int = 1
) -> list[list[int]]:
    """`group` reports for each prompt in turn: unconstrained, at temperature 1, from torch's global generator."""

    def sample(logits: Tensor) -> Tensor:
        """By the inverse of the distribution function. torch.multinomial draws a number for every token there is."""
        cumulative = logits.softmax(1).cumsum(1)
        return torch.searchsorted(cumulative, torch.rand_like(cumulative[:, -1:]) * cumulative[:, -1:])[:, 0]

    return _generate(decoder, prompts, max_tokens or _default_limit(decoder), sample, group)


def _default_limit(decoder: Decoder) -> int:
    return MAX_REPORT_TOKENS * (_HUB_TOKEN_RATIO if decoder.config.pretrained else 1)


@torch.no_grad()
def _generate_with_lookup(decoder: Decoder, llama: Llama, prompt: Tensor, source: Sequence[int]) -> list[int]:
    """Speculative greedy decoding, whose guesses are what follows the latest tokens in `source`.

    One step tests several guesses, and keeps them up to the first that the decoder would not have written.
    """
    follows: dict[tuple[int, ...], int] = {}  # for an n-gram, the place after its first occurrence
    for end in range(1, len(source)):
        for start in range(max(end - _LOOKUP_NGRAM, 0), end):
            follows.setdefault(tuple(source[start:end]), end)
    kv_cache, inputs = llama.new_cache(), prompt
    generated: list[int] = []
    guesses: list[int] = []
    while len(generated) < MAX_REPORT_TOKENS:
        unpadded = inputs.new_ones(1, kv_cache.length + len(inputs), dtype=torch.bool)
        choices = llama(inputs[None], unpadded, kv_cache, len(guesses) + 1)[0].argmax(1).tolist()
        right = next((place for place, guess in enumerate(guesses) if guess != choices[place]), len(guesses))
        kv_cache.length -= len(guesses) - right
        generated += choices[: right + 1]
        if decoder.end in generated:
            del generated[generated.index(decoder.end) + 1 :]
            break
        ngrams = (tuple(generated[-length:]) for length in range(_LOOKUP_NGRAM, 0, -1))
        place = next((follows[ngram] for ngram in ngrams if ngram in follows), len(source))
        guesses = list(source[place : place + _LOOKUP_GUESSES])
        inputs = decoder.embed([generated[-1], *guesses])
    return generated[:MAX_REPORT_TOKENS]


@torch.no_grad()
def _generate(
    decoder: Decoder, prompts: Sequence[Tensor], max_tokens: int, next_token: NextToken, group: int = 1
) -> list[list[int]]:
    """The new tokens of `group` reports for each prompt, up to and including the end token. A prompt is read once."""
    device = prompts[0].device
    inputs = nn.utils.rnn.pad_sequence(list(prompts), batch_first=True, padding_side="left")
    lengths = torch.tensor([len(prompt) for prompt in prompts])
    padding_mask = (torch.arange(inputs.shape[1], 0, -1) <= lengths[:, None]).to(device)
    kv_cache = decoder.causal.new_cache()
    logits = decoder.causal(inputs, padding_mask, kv_cache)
    if group > 1:
        rows = torch.arange(len(prompts), device=device).repeat_interleave(group)
        kv_cache.batch_select_indices(rows)
        logits, padding_mask = logits[rows], padding_mask[rows]
    generated: list[list[int]] = [[] for _ in logits]
    in_batch = list(range(len(logits)))  # for each row of the batch, the number of its report
    finished: set[int] = set()
    for _ in range(max_tokens):
        tokens = next_token(logits[:, -1].float())
        for number, token in zip(in_batch, tokens.tolist(), strict=True):
            if number not in finished:
                generated[number].append(token)
            if token == decoder.end:
                finished.add(number)
        unfinished = [row for row, number in enumerate(in_batch) if number not in finished]
        if not unfinished:
            break
        if len(unfinished) <= _SHRINK_BATCH_AT * len(in_batch):
            rows = torch.tensor(unfinished, device=device)
            kv_cache.batch_select_indices(rows)
            in_batch, tokens, padding_mask = [in_batch[row] for row in unfinished], tokens[rows], padding_mask[rows]
        padding_mask = nn.functional.pad(padding_mask, (0, 1), value=True)
        logits = decoder.causal(decoder.causal.embed(tokens)[:, None], padding_mask, kv_cache)
    return generated
