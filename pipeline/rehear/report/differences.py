"""Two systems' words beside the reference, column by column."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rehear.metrics.error_rates import align_words, percent, word_errors
from rehear.report.errors import aligned_columns

Column = tuple[str, str, str]  # said, heard before, heard after; "" is no word

_CONFUSIONS = 20


def describe_differences(
    references: Mapping[str, str], speakers: Mapping[str, str], before: Sequence[str], after: Sequence[str]
) -> dict[str, Any]:
    """The report's tables of speakers, confusions and utterances."""
    rows = side_by_side(list(references.values()), before, after)
    utterances, totals = [], defaultdict[str, np.ndarray](lambda: np.zeros(3, int))
    for (key, reference), columns, *heard in zip(references.items(), rows, before, after, strict=True):
        errors = [word_errors(reference, text) for text in heard]
        totals[speakers[key]] += [len(reference.split()), *errors]
        utterances.append(
            [key, speakers[key], *errors, [each[0] if len(set(each)) == 1 else each for each in columns]]
        )
    by_speaker = [
        (key, words, percent(first, words), percent(last, words))
        for key, (words, first, last) in totals.items()
    ]
    return {
        "speakers": sorted(by_speaker, key=lambda row: -row[-1]),
        "confusions": commonest_confusions(rows, _CONFUSIONS),
        "utterances": utterances,
    }


def side_by_side(
    references: Sequence[str], before: Sequence[str], after: Sequence[str]
) -> list[list[Column]]:
    rows = []
    for reference, *systems in zip(
        references, _slots(references, before), _slots(references, after), strict=True
    ):
        said = ["", *(slot for word in reference.split() for slot in (word, ""))]
        rows.append([column for column in zip(said, *systems, strict=True) if any(column)])
    return rows


def commonest_confusions(rows: Iterable[Sequence[Column]], count: int) -> list[tuple[str, str, int]]:
    confusions = Counter((said, heard) for row in rows for said, _, heard in row if said != heard)
    return [(*pair, times) for pair, times in confusions.most_common(count)]


def _slots(references: Sequence[str], hypotheses: Sequence[str]) -> Iterable[list[str]]:
    """What was heard before the first reference word, for that word, before the second, and so on."""
    aligned = align_words(references, hypotheses)
    for utterance in zip(aligned.references, aligned.hypotheses, aligned.alignments, strict=True):
        slots = [""]
        for _, heard, mark in aligned_columns(*utterance):
            if mark == "I":
                slots[-1] = f"{slots[-1]} {heard}".lstrip()
            else:
                slots += ["" if mark == "D" else heard, ""]
        yield slots
