"""The search over many utterances, and the tuning of its weights."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from operator import itemgetter

import numpy as np

from rehear.config.schema import SearchConfig
from rehear.formats.nbest import AM, BIAS, BLANKS, NGRAM, UNKNOWN_WORDS, WORDS, Nbest
from rehear.metrics.error_rates import word_errors
from rehear.progress import log, progress
from rehear.search.decoder import Decoder, search_with
from rehear.search.phrases import CompiledPhrases
from rehear.threads import threaded_map
from rehear.tuning.weights import Weights, can_tune_bias, tune_weights

UNTUNED = {AM: 1.0, NGRAM: 0.5, WORDS: -0.5, BLANKS: -0.5, UNKNOWN_WORDS: -0.5}
_ROUNDS, _DEPTH = 5, 50
_LEAST_MOVE = 0.02  # a smaller one is not worth a decode
# Tuning on a handful of utterances must not leave the search without a guide.
_RANGES = {NGRAM: (0.1, 4.0), BLANKS: (-6.0, 2.0), BIAS: (0.1, 10.0)}
_OTHER_RANGE = (-10.0, 10.0)


def decode_all(
    decoder: Decoder,
    log_probs: Mapping[str, np.ndarray],
    ids: Collection[str],
    settings: SearchConfig,
    weights: Weights,
    jobs: int,
    bias_of: Callable[[str], CompiledPhrases | None] = lambda _: None,
) -> Iterator[Nbest]:
    search = search_with(weights, settings.beam, settings.margin)

    def decode(key: str) -> Nbest:
        hypotheses = decoder.decode(log_probs[key], search, settings.nbest, bias_of(key), settings.exact)
        return Nbest(id=key, hyps=hypotheses, weights=weights)

    yield from progress(threaded_map(decode, ids, jobs), "search", len(ids))


def for_tuning(settings: SearchConfig) -> SearchConfig:
    """Weights are best judged on the hypotheses that come closest to winning."""
    return settings.model_copy(update=dict.fromkeys(["nbest", "exact"], min(settings.nbest, _DEPTH)))


def tune_first_pass(
    decode: Callable[[Weights], Sequence[Nbest]], references: Mapping[str, str], fixed: Weights
) -> Weights:
    """Decode, tune on the lists, and repeat. The weights that decoded best are kept.

    Lists show only what their own weights could find, so a step may overshoot. After one that decoded worse,
    the next goes only half as far from the best weights. Lists are not pooled over the rounds: they would
    promise hypotheses that a heavier n-gram no longer finds, and so drive its weight too high.
    """
    weights, tried = UNTUNED | fixed, list[tuple[int, Weights]]()
    while True:
        lists = decode(weights)
        if not any(UNKNOWN_WORDS in each.scores for nbest in lists for each in nbest.hyps):
            weights.pop(UNKNOWN_WORDS, None)  # the vocabulary is closed
        tried.append((sum(word_errors(references[each.id], each.best_text) for each in lists), weights))
        log.debug(f"{tried[-1][0]} errors with {weights}")
        _, best = min(reversed(tried), key=itemgetter(0))
        if len(tried) == _ROUNDS:
            return best
        proposed = _retune(lists, references, weights, fixed)
        if best is not weights:
            proposed = _halfway(proposed, best) | fixed
        if not _have_moved(proposed, weights):
            return best
        weights = proposed


def _halfway(weights: Weights, other: Weights) -> Weights:
    return {name: round((weight + other.get(name, weight)) / 2, 3) for name, weight in weights.items()}


def _have_moved(weights: Weights, start: Weights) -> bool:
    return any(name not in start or abs(weights[name] - start[name]) > _LEAST_MOVE for name in weights)


def _retune(lists: Sequence[Nbest], references: Mapping[str, str], start: Weights, fixed: Weights) -> Weights:
    if can_tune_bias(lists):
        start = {BIAS: start[NGRAM]} | start
    tuned = tune_weights(lists, references, start, fixed)
    return {name: float(np.clip(tuned[name], *_RANGES.get(name, _OTHER_RANGE))) for name in tuned} | fixed
