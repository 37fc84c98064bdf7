"""result.txt: the totals, the errors by speaker, and each utterance's aligned words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import jiwer
import numpy as np

from rehear.metrics.error_rates import align_words, describe, pair_up, percent, score_pairs
from rehear.report.summary import markdown_table

_MARKS = {"equal": "", "substitute": "S", "delete": "D", "insert": "I"}


def describe_errors(
    references: Mapping[str, str], hypotheses: Mapping[str, str], speakers: Mapping[str, str]
) -> list[str]:
    pairs = pair_up(references, hypotheses)
    aligned = align_words(*pairs)
    by_speaker: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4, int))
    details = []
    for index, key in enumerate(references):
        columns = aligned_columns(
            aligned.references[index], aligned.hypotheses[index], aligned.alignments[index]
        )
        marks = [mark for _, _, mark in columns]
        counts = [len(aligned.references[index]), *map(marks.count, "SDI")]
        by_speaker[speakers[key]] += counts
        details += ["", "{} words {} sub {} del {} ins {}".format(key, *counts)]
        for row, label in enumerate(["REF:", "HYP:", "    "]):
            details.append(" ".join([label, *(column[row] for column in map(_even_out, columns))]).rstrip())
    rows = [
        [speaker, *map(str, counts), f"{percent(counts[1:].sum(), counts[0]):.2f}"]
        for speaker, counts in sorted(by_speaker.items())
    ]
    table = markdown_table([["speaker", "words", "sub", "del", "ins", "error %"], *rows])
    return [describe(score_pairs(*pairs)), "", *table, *details]


def aligned_columns(
    reference: Sequence[str], hypothesis: Sequence[str], chunks: Sequence[jiwer.AlignmentChunk]
) -> list[tuple[str, str, str]]:
    columns = []
    for chunk in chunks:
        said = reference[chunk.ref_start_idx : chunk.ref_end_idx]
        heard = hypothesis[chunk.hyp_start_idx : chunk.hyp_end_idx]
        pairs = zip(said or ["***"] * len(heard), heard or ["***"] * len(said), strict=True)
        columns += [(*pair, _MARKS[chunk.type]) for pair in pairs]
    return columns


def _even_out(column: Sequence[str]) -> list[str]:
    width = max(map(len, column))
    return [cell.ljust(width) for cell in column]
