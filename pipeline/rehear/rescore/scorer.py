"""One LM's score of hypotheses, which may hold unknown words and a user's phrases."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rehear.config.schema import Normalisation
from rehear.formats.nbest import BIAS, BiasSpan, Hypothesis
from rehear.ngram.spelling import Spelling, unknown_correction
from rehear.rescore.language_models import LanguageModel
from rehear.text.vocabulary import END, UNKNOWN

_REMEMBERED = 50_000


class Scorer:
    def __init__(self, lm: LanguageModel, normalisation: Normalisation) -> None:
        self.lm, self._normalisation = lm, normalisation
        spelling, correction = Spelling(lm.vocabulary), unknown_correction(lm.log_unigram)
        self._share_of_unknown = lru_cache(_REMEMBERED)(
            lambda word: spelling.score([word]).item() + correction
        )

    def score(self, hypotheses: Sequence[Hypothesis]) -> list[float]:
        """The LM may expect a phrase's very words. With their boost, they can beat its stand-in."""
        if not hypotheses:
            return []
        tokens: list[int] = []
        extras = [self._encode(hypothesis, tokens) for hypothesis in hypotheses]
        twice = [row for row, each in enumerate(hypotheses) if self._has_stand_ins(each)]
        for each in (hypotheses[row] for row in twice):
            extras.append(self._encode_words(each.text, tokens) + each.scores.get(BIAS, 0.0))
            tokens.append(END)
        corpus = np.array(tokens, np.int32)
        readings = np.diff(self.lm.scores(corpus).cumsum(dtype=float)[corpus == END], prepend=0) + extras
        totals, as_words = np.split(readings, [len(hypotheses)])
        totals[twice] = np.maximum(totals[twice], as_words)
        return totals.round(3).tolist()

    def _has_stand_ins(self, hypothesis: Hypothesis) -> bool:
        return {self._class_of(span) for span in hypothesis.spans} == {UNKNOWN}

    def _class_of(self, span: BiasSpan) -> int:
        return (self.lm.vocabulary.encode(span.token) or [UNKNOWN])[0]

    def _encode(self, hypothesis: Hypothesis, tokens: list[int]) -> float:
        """Append what the LM is to see. Returns the log probability that this leaves unaccounted for."""
        extra, text, done = 0.0, hypothesis.text, 0
        if hypothesis.spans:
            words = text.split()
            for span in hypothesis.spans:
                extra += self._encode_words(" ".join(words[done : span.start]), tokens)
                extra += self._encode_span(span, tokens)
                done = span.stop
            text = " ".join(words[done:])
        extra += self._encode_words(text, tokens)
        tokens.append(END)
        return extra

    def _encode_words(self, text: str, tokens: list[int]) -> float:
        text = self.lm.vocabulary.best_reading(text, self._normalisation)
        ids = self.lm.vocabulary.encode(text)
        tokens += ids
        if UNKNOWN not in ids:
            return 0.0
        return sum(
            self._share_of_unknown(word)
            for word, each in zip(text.split(), ids, strict=True)
            if each == UNKNOWN
        )

    def _encode_span(self, span: BiasSpan, tokens: list[int]) -> float:
        """The LM sees the phrase's class. One that lacks it sees <unk>, and judges only its fit here."""
        tokens.append(token := self._class_of(span))
        return span.share if token != UNKNOWN else span.score - float(self.lm.log_unigram[UNKNOWN])
