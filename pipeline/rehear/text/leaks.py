"""Keeps dev and test sentences out of LM text."""

from collections.abc import Iterable, Iterator

from rehear.progress import log

LEAK_WORDS = 10  # shorter matches are ordinary language


class HeldOutText:
    def __init__(self, sentences: Iterable[str]) -> None:
        self._runs = {*_runs(sentence.split()) for sentence in sentences}

    def leaks_into(self, line: str) -> bool:
        words = line.split()
        return len(words) >= LEAK_WORDS and not self._runs.isdisjoint(_runs(words))

    def keep_out_of(self, name: str, lines: Iterable[str]) -> Iterator[str]:
        """The other lines of a corpus. What was left out is logged."""
        words = leaks = 0
        for line in lines:
            if self.leaks_into(line):
                leaks += 1
                log.debug(f"{name}: left out: {line}")
            else:
                words += line.count(" ") + 1
                yield line
        reason = f"share {LEAK_WORDS} words in a row with a dev or test sentence"
        log.info(f"{name}: {words:,} words" + (f"; left out {leaks} line(s) that {reason}" if leaks else ""))


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*[words[start:] for start in range(LEAK_WORDS)], strict=False)
