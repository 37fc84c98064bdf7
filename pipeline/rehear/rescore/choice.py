"""The second pass's decision: its weights, and the order that they put a list in."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from rehear.formats.nbest import AM, BIAS, GRAPH, MOST_HYPOTHESES, NGRAM, WORDS, Nbest
from rehear.metrics.error_rates import word_errors
from rehear.rescore.splicing import splice
from rehear.tuning.weights import INTERNAL, Weights, can_tune_bias, total_scores, tune_weights

SPLICE = "splice"  # kept among the weights: 1 lets the second pass put a new hypothesis together


def rank(nbest: Nbest, weights: Weights) -> Nbest:
    """Best first; of equals, the earliest."""
    totals = total_scores(nbest, weights)
    order = np.argsort(-totals, kind="stable")
    hyps = [nbest.hyps[index] for index in order]
    if weights.get(SPLICE) and (spliced := splice(hyps, totals[order])):
        hyps = [spliced, *hyps][:MOST_HYPOTHESES]
    return nbest.model_copy(update={"hyps": hyps, "weights": weights})


def untuned_weights(nbest: Nbest, added: Collection[str]) -> Weights:
    """Safe weights for a list with the scores `added`, which take over some of the first pass's LM weight."""
    stored = nbest.hyps[0].scores.keys() - added if nbest.hyps else set()
    weights = dict.fromkeys([AM, WORDS, *sorted(stored)], 0.0) | {AM: 1.0}
    weights |= nbest.weights or {name: 0.5 for name in (NGRAM, "lm") if name in stored}
    first = next((name for name in (NGRAM, GRAPH, "lm") if weights.get(name)), None)
    shares = {name: 1 if "ngram" in name else 3 for name in added if not name.startswith(INTERNAL)}
    total = 0.6 * weights[first] if first else 0.4
    if first and shares:
        weights |= {name: 0.4 * weights[name] for name in (first, BIAS) if name in weights}
    weights |= {name: total * share / sum(shares.values()) for name, share in shares.items()}
    weights |= {name: -0.3 * total for name in added if name.startswith(INTERNAL)}
    if BIAS in stored and BIAS not in nbest.weights:
        weights[BIAS] = weights[first] if first else 0.5 * total
    weights.pop(SPLICE, None)
    return {name: round(weight, 3) for name, weight in weights.items()}


def with_bias_weight(tuned: Weights, untuned: Weights) -> Weights:
    """Weights that were tuned without bias lists must still keep a user's names."""
    return {BIAS: tuned.get(NGRAM, untuned[BIAS])} | tuned if BIAS in untuned else tuned


def tune_second_pass(
    lists: Sequence[Nbest], references: Mapping[str, str], added: Collection[str], given: Weights
) -> Weights:
    """Weights for every score, which do no worse on these lists than the first pass's, with those `given`."""
    lists = [nbest for nbest in lists if nbest.hyps and nbest.id in references]
    example = max(lists, key=lambda nbest: len(nbest.hyps[0].scores), default=Nbest(id="", hyps=[]))
    untuned = untuned_weights(example, added)
    if not can_tune_bias(lists):
        given = with_bias_weight(given, untuned)
    start = untuned | given
    tuned = tune_weights(lists, references, start, set(given))
    options = [tuned, dict.fromkeys(start, 0.0) | {AM: 1.0} | example.weights | given]
    if SPLICE not in given:
        options.insert(0, tuned | {SPLICE: 1.0})
    return min(
        options,
        key=lambda weights: sum(
            word_errors(references[each.id], rank(each, weights).best_text) for each in lists
        ),
    )
