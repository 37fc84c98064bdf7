"""Several corpora in one n-gram, weighted by their relevance to in-domain text."""

from collections.abc import Mapping, Sequence

import numpy as np

from rehear.kernels import kernel
from rehear.ngram.kneser_ney import estimate_each
from rehear.ngram.model import NgramModel, score_corpus
from rehear.text.vocabulary import END, UNKNOWN, Vocabulary

_ENOUGH_WORDS = 30_000_000


def learn_weights(models: Sequence[NgramModel], dev: np.ndarray) -> np.ndarray:
    """The interpolation weights under which the dev corpus is likeliest, by EM."""
    probabilities = np.exp([score_corpus(model.trie, dev)[dev != UNKNOWN] for model in models])
    weights = np.full(len(models), 1 / len(models))
    for _ in range(500):
        shares = weights[:, None] * probabilities
        before, weights = weights, (shares / shares.sum(axis=0)).mean(axis=1)
        if np.abs(weights - before).max() < 1e-6:
            break
    return weights


def relevance_weights(
    corpora: Mapping[str, np.ndarray], vocabulary: Vocabulary, dev: np.ndarray
) -> dict[str, float]:
    """Each corpus's weight among trigrams of them all. Of a very large corpus, a sample is enough."""
    samples = [_sample(corpus, _ENOUGH_WORDS) for corpus in corpora.values()]
    weights = learn_weights(estimate_each(samples, vocabulary, 3), dev)
    return dict(zip(corpora, np.maximum(weights.round(4), 1e-4).tolist(), strict=True))


def _sample(corpus: np.ndarray, words: int) -> np.ndarray:
    """Stretches from all over the corpus."""
    if len(corpus) <= words:
        return corpus
    stretches = 1000
    starts = np.linspace(0, len(corpus) - words // stretches, stretches).astype(np.int64)
    sample = np.stack([corpus[start : start + words // stretches] for start in starts])
    sample[:, -1] = END
    return sample.ravel()


def interpolate(models: Sequence[NgramModel], weights: np.ndarray) -> NgramModel:
    """Merge models from `estimate_each`. Listed n-grams get the exact mixture; back-offs are renormalised."""
    if len(models) == 1:
        return models[0]
    shape = models[0].trie
    probability = np.zeros_like(shape.log_prob)
    for model, weight in zip(models, weights.tolist(), strict=True):
        probability += weight * np.exp(model.trie.log_prob)
    backoff = _renormalise(probability, shape.first_child, shape.suffix)
    trie = shape._replace(log_prob=np.log(probability, probability), backoff=np.log(backoff, backoff))
    return NgramModel(trie, models[0].vocabulary, models[0].order)


@kernel
def _renormalise(probability: np.ndarray, first_child: np.ndarray, suffix: np.ndarray) -> np.ndarray:
    backoff = np.ones(len(first_child) - 1, np.float32)
    for context in range(1, len(backoff)):
        left, left_below = 1.0, 1.0
        for node in range(first_child[context], first_child[context + 1]):
            left -= probability[node]
            left_below -= probability[suffix[node]]
        backoff[context] = max(left, 1e-7) / max(left_below, 1e-7)  # rounding may leave either at zero
    return backoff
