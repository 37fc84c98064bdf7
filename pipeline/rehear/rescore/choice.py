"""The second pass's decision: its weights, and the order that they put a list in."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from rehear.formats.nbest import AM, BIAS, GRAPH, NGRAM, PHRASES, WORDS, Nbest
from rehear.metrics.error_rates import word_errors
from rehear.tuning.weights import INTERNAL, Weights, can_tune_bias, total_scores, tune_weights

SHARPNESS = "sharpness"  # kept among the weights; where it is absent, the highest total wins
_SHARPNESSES = (0.25, 0.5, 1.0)
_CONTENDERS = 12


def rank(nbest: Nbest, weights: Weights) -> Nbest:
    """Best first; of equals, the earliest.

    With a sharpness, the first has the fewest expected word errors, under a softmax of the totals.
    """
    totals = total_scores(nbest, weights)
    order = np.argsort(-totals, kind="stable").tolist()
    if weights.get(SHARPNESS) and len(order) > 2:
        top = order[:_CONTENDERS]
        words = [nbest.hyps[index].text.split() for index in top]
        chance = np.exp(weights[SHARPNESS] * (totals[top] - totals[top[0]]))
        order.insert(0, order.pop((cdist(words, words, scorer=Levenshtein.distance) @ chance).argmin()))
    return nbest.model_copy(update={"hyps": [nbest.hyps[index] for index in order], "weights": weights})


def untuned_weights(nbest: Nbest, added: Collection[str]) -> Weights:
    """Safe weights for a list with the scores `added`, which take over some of the first pass's LM weight."""
    stored = nbest.hyps[0].scores.keys() - added if nbest.hyps else set()
    weights = dict.fromkeys([AM, WORDS, *sorted(stored)], 0.0) | {AM: 1.0}
    weights |= nbest.weights or {name: 0.5 for name in (NGRAM, "lm") if name in stored}
    first = next((name for name in (NGRAM, GRAPH, "lm") if weights.get(name)), None)
    shares = {name: 1 if "ngram" in name else 3 for name in added if not name.startswith(INTERNAL)}
    total = 0.6 * weights[first] if first else 0.4
    if first and shares:
        weights |= {name: 0.4 * weights[name] for name in (first, BIAS, PHRASES) if name in weights}
    weights |= {name: total * share / sum(shares.values()) for name, share in shares.items()}
    weights |= {name: -0.3 * total for name in added if name.startswith(INTERNAL)}
    if BIAS in stored and BIAS not in nbest.weights:
        weights[BIAS] = weights[first] if first else 0.5 * total
    weights.pop(SHARPNESS, None)
    return {name: round(weight, 3) for name, weight in weights.items()}


def tune_second_pass(
    lists: Sequence[Nbest], references: Mapping[str, str], added: Collection[str], given: Weights
) -> Weights:
    """Weights for every score, which do no worse on these lists than the first pass did."""
    lists = [nbest for nbest in lists if nbest.hyps and nbest.id in references]
    example = max(lists, key=lambda nbest: len(nbest.hyps[0].scores), default=Nbest(id="", hyps=[]))
    start, fixed = untuned_weights(example, added) | given, set(given)
    if can_tune_bias(lists):
        start.setdefault(PHRASES, 0.0)
    else:
        fixed |= {BIAS, PHRASES}
    tuned = tune_weights(lists, references, start, fixed)
    options = [tuned, dict.fromkeys(start, 0.0) | {AM: 1.0} | example.weights | given]
    if SHARPNESS not in given:
        options += [tuned | {SHARPNESS: sharpness} for sharpness in _SHARPNESSES]
    return min(
        options,
        key=lambda weights: sum(
            word_errors(references[each.id], rank(each, weights).best_text) for each in lists
        ),
    )
