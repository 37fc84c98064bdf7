"""From corpora to one n-gram."""

from collections.abc import Mapping

import numpy as np

from rehear.config.schema import NgramConfig
from rehear.errors import UserError
from rehear.formats.spill import spill
from rehear.ngram.kneser_ney import estimate_each
from rehear.ngram.mixing import interpolate, learn_weights
from rehear.ngram.model import NgramModel, score_corpus
from rehear.progress import log
from rehear.text.vocabulary import UNKNOWN, Vocabulary, perplexity

_MOST_UNPRUNED, _MOST_WORDS = 60_000_000, 1_000_000_000


def build_ngram(
    corpora: Mapping[str, np.ndarray], vocabulary: Vocabulary, dev: np.ndarray | None, settings: NgramConfig
) -> tuple[NgramModel, dict[str, float]]:
    """The model, and each corpus's weight in it. Without `dev` to learn weights on, they are one text."""
    words, prune = sum(map(len, corpora.values())), settings.prune
    if words > _MOST_WORDS:
        raise UserError(f"the text has over {_MOST_WORDS:,} words, which is the limit for an n-gram")
    if words > _MOST_UNPRUNED and not prune:
        prune = (0, 0, 1)
        log.info("the text is large, so n-grams of three words or more that occur only once are pruned")
    if dev is None and len(corpora) > 1:
        corpora = {"all": spill(corpora.values(), np.int32)}
    models = estimate_each(list(corpora.values()), vocabulary, settings.order, prune)
    weights = np.ones(1) if dev is None else learn_weights(models, dev)
    mixed = interpolate(models, weights)
    log.info(f"{len(mixed.trie.word) - 1:,} n-grams of {len(vocabulary):,} words")
    if dev is not None:
        for name, model, weight in zip([*corpora, "the mix"], [*models, mixed], [*weights, 1], strict=True):
            on_dev = perplexity(score_corpus(model.trie, dev), dev)
            log.info(f"{name}: weight {weight:.3f}, dev perplexity {on_dev:.1f}")
        log.info(f"{np.count_nonzero(dev == UNKNOWN)} unknown words on dev")
    return mixed, dict(zip(corpora, weights.tolist(), strict=True))
