"""Error rates on listed phrases and on the other words (Le et al. 2021), in percent."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rehear.bias.lists import BiasLists
from rehear.bias.matching import Matcher
from rehear.metrics.error_rates import align_words, percent


@dataclass(frozen=True)
class BiasScore:
    b_wer: float
    u_wer: float
    recall: float
    false_alarms: int  # listed phrases that were recognised and not said
    phrases: int  # listed phrases that were said
    biased_words: int


def list_matchers(lists: BiasLists, ids: Iterable[str], speakers: Mapping[str, str]) -> list[Matcher]:
    """One for each utterance."""
    matcher_of = lists.each(lambda phrases: Matcher(each.text for each in phrases), speakers, kept=None)
    return list(map(matcher_of, ids))


def score_bias(
    references: Sequence[str], hypotheses: Sequence[str], matchers: Iterable[Matcher]
) -> BiasScore:
    """A substitution or deletion counts by its reference word, and an insertion by the inserted one."""
    aligned, errors, words = align_words(references, hypotheses), [0, 0], [0, 0]
    hits = phrases = false_alarms = 0
    rows = zip(aligned.references, aligned.hypotheses, aligned.alignments, matchers, strict=True)
    for said, heard, chunks, matcher in rows:
        (listed_said, wanted), (listed_heard, found) = _mark(said, matcher), _mark(heard, matcher)
        for listed in listed_said:
            words[listed] += 1
        for chunk in chunks:
            if chunk.type == "insert":
                wrong = listed_heard[chunk.hyp_start_idx : chunk.hyp_end_idx]
            else:
                wrong = [] if chunk.type == "equal" else listed_said[chunk.ref_start_idx : chunk.ref_end_idx]
            for listed in wrong:
                errors[listed] += 1
        hits, phrases = hits + (wanted & found).total(), phrases + wanted.total()
        false_alarms += (found - wanted).total()
    u_wer, b_wer = map(percent, errors, words, strict=True)
    return BiasScore(b_wer, u_wer, percent(hits, phrases), false_alarms, phrases, words[True])


def describe_bias(score: BiasScore) -> str:
    return (
        f"%B-WER {score.b_wer:.2f} [ of {score.biased_words} words ]\n%U-WER {score.u_wer:.2f}\n"
        f"%recall {score.recall:.2f} [ of {score.phrases} phrases, {score.false_alarms} false alarms ]"
    )


def _mark(words: Sequence[str], matcher: Matcher) -> tuple[list[bool], Counter[int]]:
    listed, phrases = [False] * len(words), Counter[int]()
    for start, stop, place in matcher.find(words):
        listed[start:stop] = [True] * (stop - start)
        phrases[place] += 1
    return listed, phrases
