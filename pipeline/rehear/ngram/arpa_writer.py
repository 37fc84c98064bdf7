"""Writes a trie as an ARPA file."""

import math
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from rehear.formats.files import writing_bytes
from rehear.kernels import kernel, lean_kernel
from rehear.ngram.model import NgramModel, Trie, level_starts
from rehear.threads import threaded_map

_BLOCK = 100_000  # n-grams
_DECIMALS = 6
_NUMBER_BYTES = _DECIMALS + 6
_NEWLINE, _TAB, _SPACE, _MINUS, _POINT, _ZERO = b"\n\t -.0"


def write_arpa(path: Path, model: NgramModel, jobs: int = 1) -> None:
    trie, levels = model.trie, list(pairwise(level_starts(model)))
    letters = np.append(model.vocabulary.to_array(), np.uint8(_NEWLINE))
    first_letter = np.append(0, np.flatnonzero(letters == _NEWLINE) + 1)
    parent = np.repeat(np.arange(len(trie.backoff), dtype=np.int32), np.diff(trie.first_child))
    with writing_bytes(path) as stream:
        counts = "".join(f"ngram {length}={stop - start}\n" for length, (start, stop) in enumerate(levels, 1))
        stream.write(f"\\data\\\n{counts}".encode())
        for length, (start, stop) in enumerate(levels, 1):
            stream.write(f"\n\\{length}-grams:\n".encode())
            format_lines = partial(_format_lines, trie, parent, letters, first_letter, length, stop)
            for lines in threaded_map(format_lines, range(start, stop, _BLOCK), jobs):
                stream.write(lines.data)
        stream.write(b"\n\\end\\\n")


@kernel
def _format_lines(
    trie: Trie,
    parent: np.ndarray,
    letters: np.ndarray,
    first_letter: np.ndarray,
    length: int,
    stop: int,
    start: int,
) -> np.ndarray:
    """One block of a level. `parent` starts at node 1, and a newline follows each word in `letters`."""
    words, size = np.empty((min(_BLOCK, stop - start), length), np.int32), 0
    for row in range(len(words)):
        node = start + row
        for place in range(length - 1, -1, -1):
            word = words[row, place] = trie.word[node]
            node, size = parent[node - 1], size + first_letter[word + 1] - first_letter[word]
    text, at = np.empty(size + 2 * _NUMBER_BYTES * len(words), np.uint8), 0
    for row in range(len(words)):
        node = start + row
        at = _put_number(text, at, trie.log_prob[node])
        for place in range(length):
            word = words[row, place]
            text[at], at = _SPACE if place else _TAB, at + 1
            for letter in range(first_letter[word], first_letter[word + 1] - 1):
                text[at], at = letters[letter], at + 1
        if node < len(trie.backoff) and trie.backoff[node]:
            text[at] = _TAB
            at = _put_number(text, at + 1, trie.backoff[node])
        text[at], at = _NEWLINE, at + 1
    return text[:at]


@lean_kernel
def _put_number(text: np.ndarray, at: int, natural_log: float) -> int:
    digits = int(abs(natural_log) * (10**_DECIMALS / math.log(10)) + 0.5)
    if natural_log < 0:
        text[at], at = _MINUS, at + 1
    end = at + _DECIMALS + 2 + (digits >= 10 ** (_DECIMALS + 1)) + (digits >= 10 ** (_DECIMALS + 2))
    for place in range(end - 1, at - 1, -1):
        if place == end - 1 - _DECIMALS:
            text[place] = _POINT
        else:
            text[place], digits = _ZERO + digits % 10, digits // 10
    return end
