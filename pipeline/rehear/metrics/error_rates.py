"""Word and character error rates, pooled over a set, in percent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import jiwer
import numpy as np
from rapidfuzz.distance import Levenshtein

from rehear.errors import UserError, first_few
from rehear.metrics.significance import Comparison, bootstrap_interval, compare
from rehear.progress import log

# Text arrives normalised, so jiwer is only to split it.
_WORDS = jiwer.ReduceToListOfListOfWords()


@dataclass(frozen=True)
class Score:
    wer: float
    cer: float
    errors: int
    words: int
    substitutions: int
    deletions: int
    insertions: int
    interval: tuple[float, float]  # holds the WER with 95% confidence


def pair_up(references: Mapping[str, str], hypotheses: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Both sides in the references' order. An utterance with no hypothesis counts as deleted."""
    if not references:
        raise UserError("the reference holds no utterances")
    missing = [key for key in references if key not in hypotheses]
    if hypotheses and len(missing) == len(references):
        raise UserError(
            f"no id is in both the reference ({first_few(references)}) and the hypotheses "
            f"({first_few(hypotheses)}); each line should be an id and then its words"
        )
    if missing:
        log.warning(
            f"{len(missing)} utterance(s) have no hypothesis and count as deleted: {first_few(missing)}"
        )
    if extra := [key for key in hypotheses if key not in references]:
        log.warning(f"{len(extra)} hypotheses have no reference and are not scored: {first_few(extra)}")
    return list(references.values()), [hypotheses.get(key, "") for key in references]


def align_words(references: Sequence[str], hypotheses: Sequence[str]) -> jiwer.WordOutput:
    return jiwer.process_words(list(references), list(hypotheses), _WORDS, _WORDS)


def score_pairs(references: Sequence[str], hypotheses: Sequence[str]) -> Score:
    edits = align_words(references, hypotheses)
    errors = edits.substitutions + edits.deletions + edits.insertions
    words = sum(map(len, edits.references))
    cer = character_error_rate(references, hypotheses)
    kinds = edits.substitutions, edits.deletions, edits.insertions
    interval = bootstrap_interval(_errors_each(references, hypotheses), _words_each(references))
    return Score(percent(errors, words), cer, errors, words, *kinds, interval)


def compare_systems(
    references: Sequence[str], hypotheses: Sequence[str], others: Sequence[str]
) -> Comparison:
    return compare(
        _errors_each(references, hypotheses), _errors_each(references, others), _words_each(references)
    )


def oracle(references: Mapping[str, str], lists: Iterable[tuple[str, Sequence[str]]]) -> dict[str, str]:
    """From each utterance's list, the text with the fewest word errors."""
    return {
        key: min(texts, key=partial(word_errors, references.get(key, "")), default="") for key, texts in lists
    }


def describe(score: Score) -> str:
    """Lines to grep, the first as Kaldi's compute-wer prints it."""
    edits = f"{score.insertions} ins, {score.deletions} del, {score.substitutions} sub"
    return (
        f"%WER {score.wer:.2f} [ {score.errors} / {score.words}, {edits} ]\n%CER {score.cer:.2f}\n"
        f"%interval {score.interval[0]:.2f} to {score.interval[1]:.2f} [ of the WER, at 95% ]"
    )


def percent(errors: int, total: int) -> float:
    return 100 * errors / max(total, 1)


# Where only the count is wanted, jiwer's own distance is called directly: building alignments takes longer.
def character_error_rate(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """Spaces count as characters."""
    return percent(
        sum(map(Levenshtein.distance, references, hypotheses, strict=True)), sum(map(len, references))
    )


def word_errors(reference: str, hypothesis: str) -> int:
    return Levenshtein.distance(reference.split(), hypothesis.split())


def _errors_each(references: Sequence[str], hypotheses: Sequence[str]) -> np.ndarray:
    return np.array(list(map(word_errors, references, hypotheses, strict=True)))


def _words_each(references: Sequence[str]) -> np.ndarray:
    return np.array([len(reference.split()) for reference in references])
