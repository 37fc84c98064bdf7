"""Everything after the acoustic model: from one piece's emissions to its final list."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rehear.config.schema import Normalisation, RescoreConfig, SearchConfig
from rehear.formats.files import read_json
from rehear.formats.nbest import Hypothesis, Nbest
from rehear.ngram.files import open_ngram
from rehear.ngram.model import NgramModel, unigram_model
from rehear.progress import log
from rehear.recognizer.folders import ModelFolder
from rehear.rescore.language_models import LanguageModel, Neural, Ngram, open_language_model
from rehear.rescore.other_head import add_spelling_scores
from rehear.rescore.rescorer import Rescorer
from rehear.search.decoder import Decoder, search_with
from rehear.search.first_pass import UNTUNED
from rehear.search.loading import decoder_for
from rehear.search.phrases import CompiledPhrases
from rehear.text.emissions import SPELLING, searched_head
from rehear.text.units import Units, load_pieces
from rehear.tuning.weights import read_weights


class Passes:
    def __init__(
        self,
        folder: ModelFolder | None,
        given: Sequence[Path],
        units: Mapping[str, Units],
        frame_rate: float,
        normalisation: Normalisation,
    ) -> None:
        """The first n-gram among the `given` LMs leads the search, and the rest rescore.

        In a pass for which none is given, the experiment's own stay.
        """
        own_ngram, search_tuning = folder.search if folder else (None, None)
        rescore_tuning = folder.find("tuning/rescore") if folder else None
        self._settings = SearchConfig(**_stored(search_tuning, "search.json"))
        self._rescoring = RescoreConfig(**_stored(rescore_tuning, "rescore.json"))
        self._weights = read_weights(search_tuning / "weights.json") if search_tuning else UNTUNED
        if own_ngram and not search_tuning:
            log.warning("the search's weights are not tuned, which costs accuracy; run stage 5 first")
        self._search = search_with(self._weights, self._settings.beam, self._settings.margin)

        lms = [open_language_model(path) for path in given]
        ngram, second = _first_pass_lm(lms, own_ngram)
        self.head, is_own_ngram = searched_head(units), len(second) == len(lms) and own_ngram is not None
        if not is_own_ngram:
            ngram = replace(ngram, vocabulary=ngram.vocabulary.normalised(normalisation))
        lexicon, dictionary = (
            folder.find(f"lang/{name}") if folder else None for name in ("lexicon", "dictionary")
        )
        self.decoder: Decoder = decoder_for(
            units[self.head], frame_rate, ngram, lexicon, dictionary, extend=not is_own_ngram
        )

        second = second or [
            Neural(path, self._rescoring.precision) for path in (folder.neural_lms if folder else ())
        ]
        self._rescorer = Rescorer(second, normalisation=normalisation) if second else None
        if self._rescorer and rescore_tuning:
            tuned = read_weights(rescore_tuning / "weights.json")
            if {name for name in tuned if name.startswith("nlm")} == set(self._rescorer.names):
                self._rescorer.weights = tuned
        self._pieces = load_pieces(folder.root / "lang/units") if folder and self.head != SPELLING else None

    def decode(self, emissions: Mapping[str, np.ndarray], bias: CompiledPhrases | None) -> list[Hypothesis]:
        hypotheses = self.decoder.decode(
            emissions[self.head], self._search, self._settings.nbest, bias, self._settings.exact
        )
        if not self._rescorer:
            return hypotheses
        nbest = Nbest(id="", hyps=hypotheses[: self._rescoring.nbest], weights=self._weights)
        if self._pieces:
            nbest = add_spelling_scores(nbest, emissions[SPELLING], self._pieces)
        return self._rescorer.rank(self._rescorer.add_scores(nbest)).hyps


def _first_pass_lm(lms: Sequence[LanguageModel], own: Path | None) -> tuple[NgramModel, list[LanguageModel]]:
    """And the LMs that are left. With nothing but a neural LM, its word frequencies have to do."""
    for lm in lms:
        if isinstance(lm, Ngram):
            return lm.model, [other for other in lms if other is not lm]
    return open_ngram(own) if own else unigram_model(lms[0].vocabulary, lms[0].log_unigram), list(lms)


def _stored(folder: Path | None, name: str) -> dict:
    return read_json(folder / name) if folder and (folder / name).exists() else {}
