"""From corpora to one n-gram."""

from collections.abc import Mapping

import numpy as np

from rehear.config.schema import NgramConfig
from rehear.ngram.kneser_ney import estimate_each
from rehear.ngram.mixing import interpolate, learn_weights
from rehear.ngram.model import NgramModel, score_corpus
from rehear.progress import log
from rehear.text.vocabulary import UNKNOWN, Vocabulary, perplexity


def build_ngram(
    corpora: Mapping[str, np.ndarray], vocabulary: Vocabulary, dev: np.ndarray | None, settings: NgramConfig
) -> tuple[NgramModel, dict[str, float]]:
    """The model, and each corpus's weight in it. Without `dev` to learn weights on, they are one text."""
    if dev is None:
        corpora = {"all": np.concatenate(list(corpora.values()))}
    models = estimate_each(list(corpora.values()), vocabulary, settings.order, settings.prune)
    weights = np.ones(1) if dev is None else learn_weights(models, dev)
    mixed = interpolate(models, weights)
    log.info(f"{len(mixed.trie.word) - 1:,} n-grams of {len(vocabulary):,} words")
    if dev is not None:
        for name, model, weight in zip([*corpora, "the mix"], [*models, mixed], [*weights, 1], strict=True):
            on_dev = perplexity(score_corpus(model.trie, dev), dev)
            log.info(f"{name}: weight {weight:.3f}, dev perplexity {on_dev:.1f}")
        log.info(f"{np.count_nonzero(dev == UNKNOWN)} unknown words on dev")
    return mixed, dict(zip(corpora, weights.tolist(), strict=True))
