"""Bias on lists from a first pass that had none: the phrases are found in the text."""

from collections.abc import Sequence

import numpy as np

from rehear.bias.boost import boost_phrases, share_of_list
from rehear.bias.lists import Phrase
from rehear.bias.matching import Matcher
from rehear.config.schema import Normalisation
from rehear.formats.nbest import BIAS, BiasSpan, Hypothesis
from rehear.ngram.spelling import unseen_offset
from rehear.rescore.language_models import LanguageModel
from rehear.text.normalise import normalise
from rehear.text.vocabulary import UNKNOWN


class SpanFinder:
    def __init__(self, phrases: Sequence[Phrase], lm: LanguageModel, normalisation: Normalisation) -> None:
        self._phrases, self._shares, self._lm = phrases, share_of_list(phrases), lm
        self._matcher, self._normalisation = Matcher(phrase.text for phrase in phrases), normalisation
        self._unseen = unseen_offset(lm.log_unigram)

    def mark(self, hypothesis: Hypothesis) -> Hypothesis:
        spans: list[BiasSpan] = []
        total = 0.0
        # Spans count the words as written, and one of those may normalise to several.
        pieces = [normalise(word, self._normalisation).split() for word in hypothesis.text.split()]
        origin = [place for place, piece in enumerate(pieces) for _ in piece]
        for start, stop, place in self._matcher.find([*piece for piece in pieces]):
            phrase, share = self._phrases[place], self._shares[place]
            ids = np.array(self._lm.vocabulary.encode(phrase.text))
            unboosted = self._lm.log_unigram[ids].sum() + self._unseen * np.count_nonzero(ids == UNKNOWN)
            boost = float(boost_phrases(unboosted, share, len(self._phrases)))
            if (boost or UNKNOWN in ids) and (not spans or spans[-1].stop <= origin[start]):
                score, total = round(float(unboosted) + boost, 3), total + boost
                spans.append(
                    BiasSpan(
                        start=origin[start],
                        stop=origin[stop - 1] + 1,
                        score=score,
                        token=phrase.token,
                        share=round(share, 3),
                    )
                )
        return hypothesis.model_copy(
            update={"spans": tuple(spans), "scores": hypothesis.scores | {BIAS: round(total, 3)}}
        )
