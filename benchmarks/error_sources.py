"""Where the rescored errors on dev-clean-2 come from.

    ./run.sh --config default && python benchmarks/error_sources.py exp/default

Each run of wrong words is put right by itself, and the second pass scores the text before and after. If the
right words score higher, the search lost them. If not, the blame goes to the kind of model that prefers the
wrong ones.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from rehear.acoustic.trellis import log_likelihood
from rehear.formats.nbest import AM, BLANKS, NGRAM, WORDS, Hypothesis, Nbest
from rehear.formats.tables import read_table
from rehear.ngram.files import open_ngram
from rehear.ngram.model import score_corpus
from rehear.report.summary import markdown_table
from rehear.rescore.language_models import Neural
from rehear.rescore.other_head import add_spelling_scores
from rehear.rescore.rescorer import Rescorer
from rehear.text.emissions import PHONES, SPELLING, load_emissions
from rehear.text.lexicon import LEXICON_FILE, load_lexicon
from rehear.text.units import BLANK, load_pieces
from rehear.tuning.weights import read_weights, total_scores

DEV = "dev-clean-2"


def corrections(heard: list[str], said: list[str]) -> Iterator[tuple[list[str], int]]:
    """The text with one run of errors put right, and the errors in that run."""
    start = true_start = 0
    for match in Levenshtein.opcodes(heard, said).as_matching_blocks():
        if errors := max(match.a - start, match.b - true_start):
            yield [*heard[:start], *said[true_start : match.b], *heard[match.a :]], errors
        start, true_start = match.a + match.size, match.b + match.size


class Judge:
    def __init__(self, folder: Path) -> None:
        self.phones, self.spelling = (
            load_emissions(folder / "emissions" / DEV, head) for head in (PHONES, SPELLING)
        )
        self.lexicon = load_lexicon(folder / "lang/lexicon" / LEXICON_FILE)
        self.ngram, self.pieces = open_ngram(folder / "lang"), load_pieces(folder / "lang/units")
        self.rescorer = Rescorer([Neural(path) for path in sorted(folder.glob("nlm*_tuned"))])
        self.weights = read_weights(folder / "tuning/rescore/weights.json")

    def blame(self, key: str, wrong: list[str], right: list[str]) -> str:
        if not all(word in self.lexicon for word in right):
            return "a word outside the lexicon"
        hyps = [
            Hypothesis(text=" ".join(words), scores=self._first_pass(key, words)) for words in (wrong, right)
        ]
        nbest = self.rescorer.add_scores(
            add_spelling_scores(Nbest(id=key, hyps=hyps), self.spelling.log_probs[key], self.pieces)
        )
        of_text = {name: self.weights[name] for name in (NGRAM, WORDS, *self.rescorer.names)}
        total, language = (np.diff(total_scores(nbest, each)).item() for each in (self.weights, of_text))
        if total > 0:
            return "the search: the right words score higher"
        if language >= 0:
            return "the acoustic model, against the LMs"
        return "both kinds of model" if total < language else "the LMs, against the acoustic model"

    def _first_pass(self, key: str, words: list[str]) -> dict[str, float]:
        """The blank penalty goes into the acoustic score. Each word in turn takes its best pronunciation."""
        log_probs, units = np.array(self.phones.log_probs[key]), self.phones.units
        log_probs[:, BLANK] += self.weights[BLANKS]

        def score(ways: list) -> float:
            target = [unit for way in ways for unit in units.encode_word(way)]
            return max(log_likelihood(log_probs, np.array(target, np.int32)), -1e6)

        best = [self.lexicon[word][0] for word in words]
        for place, word in enumerate(words):
            if len(self.lexicon[word]) > 1:
                best = max(
                    ([*best[:place], way, *best[place + 1 :]] for way in self.lexicon[word]), key=score
                )
        corpus = self.ngram.vocabulary.encode_corpus([" ".join(words)])
        return {AM: score(best), NGRAM: float(score_corpus(self.ngram.trie, corpus).sum())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    folder = parser.parse_args().experiment
    references, texts = (read_table(folder / part / DEV / "text") for part in ("data", "rescore"))
    judge, counts = Judge(folder), Counter[str]()
    for key, text in texts.items():
        for right, errors in corrections(text.split(), references[key].split()):
            counts[judge.blame(key, text.split(), right)] += errors
    words = sum(len(text.split()) for text in references.values())
    rows = [
        [cause, f"{100 * count / words:.2f}", f"{count / counts.total():.0%}"]
        for cause, count in counts.most_common()
    ]
    print(*markdown_table([["cause", "WER", "share"], *rows]), sep="\n")


if __name__ == "__main__":
    main()
