"""From one utterance's emissions to its n-best list."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from rehear.bias.lists import Phrase
from rehear.formats.nbest import AM, BIAS, BLANKS, NGRAM, UNKNOWN_WORDS, WORDS, BiasSpan, Hypothesis
from rehear.ngram.model import NgramModel
from rehear.ngram.spelling import unseen_offset
from rehear.search.alignments import sum_alignments, time_arcs
from rehear.search.alphabet import Alphabet
from rehear.search.beam import ENDING, SPELT, Search, search_lattice
from rehear.search.graph import IN_PHRASE, build_graph
from rehear.search.lattice import best_paths
from rehear.search.phrases import CompiledPhrases, Pronounce, compile_phrases
from rehear.search.tokens import NONE
from rehear.text.lexicon import Lexicon
from rehear.text.normalise import is_mark
from rehear.text.units import Units


class _Step(NamedTuple):
    """One arc of a path."""

    words: list[str]
    times: list[tuple[float, float]]
    lm_score: float
    entry: int


def search_with(weights: Mapping[str, float], beam: int, margin: float) -> Search:
    """Unless it has been tuned, bias counts as much as the n-gram whose scores it corrects."""
    weights = {BLANKS: 0, UNKNOWN_WORDS: 0, BIAS: weights[NGRAM]} | dict(weights)
    lm, words, blanks, unknown, bias = (
        float(weights[name]) for name in (NGRAM, WORDS, BLANKS, UNKNOWN_WORDS, BIAS)
    )
    return Search(beam, float(margin), lm, words, -blanks, unknown, bias)


class Decoder:
    """One decoder may serve many threads, each with a bias list of its own."""

    def __init__(
        self,
        units: Units,
        frame_rate: float,
        lm: NgramModel,
        lexicon: Lexicon | None = None,
        pronounce: Pronounce | None = None,
    ) -> None:
        """Phones need a lexicon, and a way to pronounce phrases. Other units spell the LM's words."""
        self._words = list(lexicon) if lexicon else [w for w in lm.vocabulary.words if not is_mark(w)]
        self._units, self._frame_rate, self._lm = units, frame_rate, lm
        self._pronounce = pronounce or (
            lambda words: {w: lexicon[w] for w in words if lexicon and w in lexicon}
        )
        self._alphabet, self._unseen = Alphabet(units), unseen_offset(lm.log_unigram)
        if lexicon:
            paths = [list(map(self._alphabet.path, variants)) for variants in lexicon.values()]
        else:
            paths = [[self._alphabet.spell(word)] for word in self._words]
        self._graph = build_graph(self._words, paths, self._alphabet, lm)
        self._silent = units.names.index(units.delimiter) if units.delimiter in units.names else NONE
        self._no_phrases = self.compile([])

    def compile(self, phrases: Sequence[Phrase]) -> CompiledPhrases:
        return compile_phrases(phrases, self._alphabet, self._lm, self._unseen, self._pronounce)

    def decode(
        self,
        log_probs: np.ndarray,
        search: Search,
        count: int,
        bias: CompiledPhrases | None = None,
        exact: int | None = None,
    ) -> list[Hypothesis]:
        """Up to `count` distinct word sequences, best first. Past `exact`, each brings up a new doubt.

        The search follows each one's best alignment. The `am` score, which ranks them, sums over alignments.
        """
        bias = bias or self._no_phrases
        log_probs = np.array(log_probs, np.float32, order="C").reshape(-1, len(self._units.names))
        arcs, trails = search_lattice(log_probs, self._graph, bias.tree, search)
        on_paths, stops = best_paths(arcs, trails, count, exact or count, search.margin)
        probs = np.exp(np.maximum(log_probs, -100), dtype=np.float64)
        acoustics = sum_alignments(probs, arcs, trails, on_paths, stops).round(3).tolist()

        places = on_paths.tolist()
        used = list(set(places))
        chosen = arcs.take(used)
        times = (time_arcs(probs, chosen, trails, self._silent) / self._frame_rate).round(3).tolist()
        steps = {
            place: self._read_arc(arc, (start, end), trails, bias)
            for place, arc, (start, end) in zip(used, chosen.tolist(), times, strict=True)
        }
        ranked = [
            self._assemble([steps[place] for place in places[start:stop]], am, blanks, bias, search)
            for (start, stop), (am, blanks) in zip(pairwise([0, *stops.tolist()]), acoustics, strict=True)
        ]
        distinct: dict[str, Hypothesis] = {}  # a text may be reached by other pieces, or as a phrase
        for _, hypothesis in sorted(ranked, key=lambda each: (-each[0], each[1].text)):
            distinct.setdefault(hypothesis.text, hypothesis)
        return list(distinct.values())

    def _assemble(
        self, path: Sequence[_Step], am: float, blanks: float, bias: CompiledPhrases, search: Search
    ) -> tuple[float, Hypothesis]:
        words: list[str] = []
        times, spans = [], []
        lm = boost = unknown = 0.0
        for step in path:
            if step.entry >= IN_PHRASE:
                source = step.entry - IN_PHRASE
                spans.append(_span(bias, source, len(words)))
                boost += float(bias.entries["bias"][source])
            words += step.words
            times += step.times
            lm += step.lm_score
            unknown += step.entry == SPELT
        scores = {AM: am, NGRAM: round(lm, 3), BLANKS: blanks}
        if self._alphabet.spells:
            scores[UNKNOWN_WORDS] = unknown
        if bias.phrases:
            scores[BIAS] = round(boost, 3)
        total = am + search.lm_weight * lm + search.word_bonus * len(words) - search.blank_penalty * blanks
        total += search.unknown_bonus * unknown + search.bias_weight * boost
        return total, Hypothesis(text=" ".join(words), scores=scores, times=tuple(times), spans=tuple(spans))

    def _read_arc(
        self, arc: tuple, time: tuple[float, float], trails: np.ndarray, bias: CompiledPhrases
    ) -> _Step:
        _, _, entry, _, trail, _, lm_score = arc
        if entry == ENDING:
            return _Step([], [], lm_score, entry)
        if entry == SPELT:
            text = self._units.spell([unit for unit, _ in _walk_back(trails, trail)])
            return _Step([text], [time], lm_score, entry)
        if entry < IN_PHRASE:
            return _Step([self._words[entry]], [time], lm_score, entry)
        words, paths = bias.phrases[entry - IN_PHRASE].text.split(), bias.word_paths[entry - IN_PHRASE]
        inner = self._inner_bounds(len(words), paths, _walk_back(trails, trail)) if len(words) > 1 else []
        return _Step(words, list(pairwise([time[0], *inner, time[1]])), lm_score, entry)

    def _inner_bounds(self, words: int, paths: Sequence[str], units: list[tuple[int, int]]) -> list[float]:
        """When a phrase's later words begin. One path for them all is shared out evenly."""
        sizes = np.diff(self._alphabet.unit_symbols.first)
        onsets = [frame for unit, frame in units for _ in range(sizes[unit])]
        if len(paths) == words:
            places = list(accumulate(map(len, paths[:-1])))
        else:
            places = [word * len(onsets) // words for word in range(1, words)]
        return [round(onsets[place] / self._frame_rate, 3) for place in places]


def _walk_back(trails: np.ndarray, trail: int) -> list[tuple[int, int]]:
    """An entry's units and their frames, in order."""
    units = []
    while trail != NONE:
        unit, frame, trail = trails[trail].item()
        units.append((unit, frame))
    return units[::-1]


def _span(bias: CompiledPhrases, source: int, start: int) -> BiasSpan:
    entry = bias.entries[source]
    return BiasSpan(
        start=start,
        stop=start + entry["length"].item(),
        score=round(entry["prior"].item(), 3),
        token=bias.phrases[source].token,
        share=round(bias.shares[source].item(), 3),
    )
