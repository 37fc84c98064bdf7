"""RESULTS.md: Markdown that also reads well in a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rehear.report.passes import LABELS


def summary_lines(name: str, command: str, results: Mapping[str, Any]) -> Iterator[str]:
    seconds, sets = results["seconds"], results["sets"]
    yield from [f"# {name}", "", f"    {command}", ""]
    times = ["seconds", *(f"{each:.0f}" for each in [*seconds.values(), sum(seconds.values())])]
    yield from [*markdown_table([["stage", *map(str, seconds), "all"], times]), ""]
    yield from _rates(sets, {"WER": "wer", "CER": "cer"})
    if "b_wer" in next(iter(sets.values()))["greedy"]:
        yield from ["", "Errors on the words of listed phrases (B-WER), and on the others (U-WER):", ""]
        yield from _rates(sets, {"B-WER": "b_wer", "U-WER": "u_wer"})


def _rates(sets: Mapping[str, Any], columns: Mapping[str, str]) -> Iterator[str]:
    rows = [["pass", *(f"{each} {column}" for each in sets for column in columns)]]
    for kind in next(iter(sets.values())):
        rows.append(
            [LABELS[kind], *(f"{sets[each][kind][key]:.2f}" for each in sets for key in columns.values())]
        )
    return markdown_table(rows)


def markdown_table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first row is the heading. The first column is set left, and the others right."""
    widths = [max(4, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    for first, *rest in [rows[0], rule, *rows[1:]]:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True)]
        yield f"| {' | '.join(cells)} |"
