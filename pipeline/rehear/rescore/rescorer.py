"""The second pass, behind any recogniser."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from rehear.bias.lists import Phrase, clean_phrases
from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.formats.nbest import BIAS, Nbest
from rehear.rescore.choice import rank, untuned_weights, with_bias_weight
from rehear.rescore.language_models import LanguageModel, open_language_model
from rehear.rescore.scorer import Scorer
from rehear.rescore.spans import SpanFinder
from rehear.tuning.weights import INTERNAL, Weights, read_weights


class Rescorer:
    """Load it once. It may then be called from many threads, each with a bias list of its own."""

    def __init__(
        self,
        lms: Sequence[LanguageModel],
        weights: Weights | None = None,
        normalisation: Normalisation | None = None,
        internal: Sequence[LanguageModel] = (),
    ) -> None:
        """`internal` LMs stand for what the recogniser learned of its transcripts, and count against."""
        if not lms:
            raise UserError("rescoring needs at least one language model")
        self.weights, self._normalisation = weights, normalisation or Normalisation()
        self._scorers: dict[str, Scorer] = {}
        for name, lm in [*((lm.name, lm) for lm in lms), *((INTERNAL, lm) for lm in internal)]:
            earlier = sum(taken.rstrip("0123456789") == name for taken in self._scorers)
            self._scorers[f"{name}{earlier + 1}" if earlier else name] = Scorer(lm, self._normalisation)
        if weights is not None and (missing := [name for name in self._scorers if name not in weights]):
            raise UserError(f"the weights have none for '{missing[0]}'; they were tuned with other LMs")
        self._first_lm = lms[0]

    @classmethod
    def load(cls, *lms: str | Path, weights: str | Path | Mapping[str, float] | None = None) -> Self:
        """Each LM is an ARPA file, a rehear n-gram, or a neural LM's folder. `weights` may name a file."""
        given = read_weights(Path(weights)) if isinstance(weights, str | Path) else weights and dict(weights)
        return cls([open_language_model(Path(path)) for path in lms], dict(given) if given else None)

    @property
    def names(self) -> list[str]:
        """Of the scores that it adds."""
        return list(self._scorers)

    def rescore(self, nbest: Nbest, bias: Iterable[str | Phrase] = ()) -> Nbest:
        """The list with the new scores, best first."""
        phrases = clean_phrases(bias, self._normalisation, "bias")
        return self.rank(self.add_scores(nbest, self.span_finder(phrases) if phrases else None))

    def span_finder(self, phrases: Sequence[Phrase]) -> SpanFinder:
        return SpanFinder(phrases, self._first_lm, self._normalisation)

    def add_scores(self, nbest: Nbest, finder: SpanFinder | None = None) -> Nbest:
        """A list that was searched with bias keeps the spans that it has."""
        if finder and not any(BIAS in each.scores for each in nbest.hyps):
            nbest = nbest.model_copy(update={"hyps": list(map(finder.mark, nbest.hyps))})
        return nbest.with_scores({name: scorer.score(nbest.hyps) for name, scorer in self._scorers.items()})

    def rank(self, scored: Nbest) -> Nbest:
        weights = untuned_weights(scored, self.names)
        if self.weights is not None:
            weights = with_bias_weight(self.weights, weights)
        return rank(scored, weights)
