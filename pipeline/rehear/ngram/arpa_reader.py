"""Reads ARPA files, as SRILM, KenLM, IRSTLM and the CMU toolkit write them, into a trie."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from rehear.errors import UserError
from rehear.formats.files import LONGEST_LINE, open_bytes
from rehear.kernels import kernel, lean_kernel
from rehear.ngram.model import ABSENT, NgramModel, Trie, find_child, unigram_model
from rehear.text.vocabulary import SPECIAL_WORDS, Vocabulary
from rehear.threads import threaded_map

_LN_10 = math.log(10)
_UNLISTED = -100.0  # log10 of a special word that the file lacks, as in KenLM
_BLOCK_BYTES = 1 << 22
_DATA = re.compile(rb"^[ \t\xef\xbb\xbf]*\\data\\\s", re.MULTILINE)  # a preamble may name it within a line
_COUNT = re.compile(rb"ngram\s+(\d+)\s*=\s*(\d+)")
_ROW = np.dtype([("key", np.int64), ("log_prob", np.float32), ("backoff", np.float32)])  # parent << 32 | word
_MALFORMED, _NO_WORD, _NO_CONTEXT = 1, 2, 3
_FAULTS = {
    _MALFORMED: "expected a log probability, {length} word(s), and perhaps a back-off",
    _NO_WORD: "a word here is not among the 1-grams",
    _NO_CONTEXT: "this {length}-gram's context is not among the shorter n-grams",
}
_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E, _I = b"\n +-.0ei"


def read_arpa(path: Path, jobs: int = 1) -> NgramModel:
    with open_bytes(path) as stream:
        sections = _Sections(path, stream)
        counts = sections.read_counts()
        vocabulary, trie, hashes = _read_unigrams(sections, counts[0])
        for length, count in enumerate(counts[1:], 2):
            parse = partial(_parse_block, path, length, hashes, trie)
            rows = np.concatenate([np.empty(0, _ROW), *threaded_map(parse, sections.blocks(length), jobs)])
            sections.check_count(length, len(rows), count)
            trie = _add_level(trie, rows, path)
    contexts = len(trie.first_child) - 1
    return NgramModel(trie._replace(backoff=trie.backoff[:contexts].copy()), vocabulary, len(counts))


class _Sections:
    def __init__(self, path: Path, stream: IO[bytes]) -> None:
        self.path, self._stream = path, stream
        self._pending, self._line = b"", 1  # what has been read ahead, and the number of its first line

    def read_counts(self) -> list[int]:
        head = self._pending = self._read_on()
        start = _DATA.search(head)
        stop = head.find(b"\\1-grams:", start.end()) if start else -1
        counts = _COUNT.findall(head, start.end(), stop) if start and stop > 0 else []
        if not counts or [int(length) for length, _ in counts] != list(range(1, len(counts) + 1)):
            raise UserError(
                f"{self.path}: neither a rehear n-gram nor an ARPA file with its '\\data\\' counts"
            )
        self._take(stop)
        while len(counts) > 1 and not int(counts[-1][1]):  # an empty order may have no section
            counts.pop()
        return [int(count) for _, count in counts]

    def blocks(self, length: int) -> Iterator[tuple[int, bytes]]:
        """Whole lines of one section, with the number of the first."""
        title = f"\\{length}-grams:"
        if not self._pending.lstrip().startswith(title.encode()):
            raise UserError(f"{self.path}:{self._line}: expected '{title}'; is the file cut short?")
        self._take(self._pending.index(b":") + 1)
        while (stop := self._pending.find(b"\n\\")) < 0:
            yield self._line, self._take(max(self._pending.rfind(b"\n"), 0))
            if not (more := self._read_on()):
                raise UserError(f"{self.path}: it ends before '\\end\\'; is the file cut short?")
            self._pending += more
        yield self._line, self._take(stop + 1)

    def check_count(self, length: int, found: int, promised: int) -> None:
        if found != promised:
            raise UserError(
                f"{self.path}: the header promises {promised} {length}-grams, but there are {found}"
            )

    def _read_on(self) -> bytes:
        block, rest = self._stream.read(_BLOCK_BYTES), self._stream.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            raise UserError(f"{self.path}: a line is over {LONGEST_LINE:,} bytes; is this an ARPA file?")
        return block + rest

    def _take(self, size: int) -> bytes:
        taken, self._pending = self._pending[:size], self._pending[size:]
        self._line += taken.count(b"\n")
        return taken


def _read_unigrams(sections: _Sections, count: int) -> tuple[Vocabulary, Trie, np.ndarray]:
    """Also a hash table of the words as the file spells them. The likeliest words come first."""
    entries: dict[str, tuple[bytes, float, float]] = {}
    for first_line, block in sections.blocks(1):
        for number, fields in enumerate(map(bytes.split, block.split(b"\n")), first_line):
            if not fields:
                continue
            try:
                log_prob, spelt, backoff = fields if len(fields) == 3 else (*fields, b"0")
                entries[spelt.decode()] = spelt, _to_float(log_prob), _to_float(backoff)
            except UnicodeDecodeError:
                raise UserError(f"{sections.path}:{number}: this is not UTF-8 text; convert it") from None
            except ValueError:
                raise UserError(f"{sections.path}:{number}: {_FAULTS[_MALFORMED].format(length=1)}") from None
    sections.check_count(1, len(entries), count)
    if "<UNK>" in entries and "<unk>" not in entries:
        entries["<unk>"] = entries.pop("<UNK>")
    words = [*SPECIAL_WORDS, *sorted(entries.keys() - SPECIAL_WORDS, key=lambda w: (-entries[w][1], w))]
    spellings, log_probs, backoffs = zip(
        *(entries.get(w, (w.encode(), _UNLISTED, 0)) for w in words), strict=True
    )
    model = unigram_model(Vocabulary(words), np.array(log_probs) * _LN_10)
    trie = model.trie._replace(backoff=np.array([0, *backoffs], np.float32) * _LN_10)
    return (
        model.vocabulary,
        trie,
        _hash_words(np.frombuffer(b" ".join([*spellings, b""]), np.uint8), len(words)),
    )


def _to_float(field: bytes) -> float:
    if not float(field) < -_UNLISTED:
        raise ValueError
    return max(float(field), _UNLISTED)


def _parse_block(
    path: Path, length: int, hashes: np.ndarray, trie: Trie, block: tuple[int, bytes]
) -> np.ndarray:
    first_line, text = block
    rows = np.empty(text.count(b"\n") + 1, _ROW)
    count, fault, position = _parse_lines(np.frombuffer(text + b"\n", np.uint8), length, hashes, trie, rows)
    if fault:
        number = first_line + text.count(b"\n", 0, position)
        raise UserError(f"{path}:{number}: {_FAULTS[fault].format(length=length)}")
    return rows[:count]


def _add_level(trie: Trie, rows: np.ndarray, path: Path) -> Trie:
    """`trie.backoff` covers every node here, since more levels may follow."""
    rows = rows[np.argsort(rows["key"])]
    keys, nodes = rows["key"], len(trie.word)
    if (keys[1:] == keys[:-1]).any():
        raise UserError(f"{path}: an n-gram is listed twice")
    fan_out = np.bincount(keys >> 32, minlength=nodes)[len(trie.first_child) - 1 :]
    longer = Trie(
        word=np.concatenate([trie.word, keys.astype(np.int32)]),
        suffix=np.concatenate([trie.suffix, np.empty(len(rows), np.int32)]),
        log_prob=np.concatenate([trie.log_prob, rows["log_prob"]]),
        first_child=np.concatenate([trie.first_child, nodes + fan_out.cumsum(dtype=np.int32)]),
        backoff=np.concatenate([trie.backoff, rows["backoff"]]),
    )
    _link_suffixes(longer, len(trie.first_child) - 1)
    return longer


@lean_kernel
def _link_suffixes(trie: Trie, first_parent: int) -> None:
    """Pruning may have removed an n-gram's suffix. The longest one that is left then serves."""
    for parent in range(first_parent, len(trie.first_child) - 1):
        for node in range(trie.first_child[parent], trie.first_child[parent + 1]):
            context, suffix = parent, ABSENT
            while suffix == ABSENT:
                context = trie.suffix[context]
                suffix = find_child(trie, context, trie.word[node])
            trie.suffix[node] = suffix


@lean_kernel
def _parse_lines(
    text: np.ndarray, length: int, hashes: np.ndarray, trie: Trie, rows: np.ndarray
) -> tuple[int, int, int]:
    """The count of rows filled; and a fault with its position, or 0. `text` ends in a newline."""
    count = at = 0
    while at < len(text):
        at = _skip_spaces(text, at)
        if text[at] != _NEWLINE:
            row = rows[count]
            row.log_prob, at = _read_number(text, at)
            node, word = 0, 0
            for place in range(length):
                if text[at] == _NEWLINE or math.isnan(row.log_prob):
                    return count, _MALFORMED, at
                node = find_child(trie, node, word) if place else 0
                if node == ABSENT:
                    return count, _NO_CONTEXT, at
                hashed, at = _read_word(text, at)
                word = hashes[_find_slot(hashes, hashed), 1]
                if word == ABSENT:
                    return count, _NO_WORD, at
            row.key, row.backoff = node << 32 | word, 0
            if text[at] != _NEWLINE:
                row.backoff, at = _read_number(text, at)
            if text[at] != _NEWLINE or math.isnan(row.backoff):
                return count, _MALFORMED, at
            count += 1
        at += 1
    return count, 0, 0


@kernel
def _hash_words(text: np.ndarray, words: int) -> np.ndarray:
    """Rows of (hash, id). With 64 bits, the words themselves need not be compared."""
    hashes, at = np.full((1 << int(np.log2(words) + 2), 2), ABSENT, np.int64), 0
    for word in range(words):
        hashed, at = _read_word(text, at)
        hashes[_find_slot(hashes, hashed)] = hashed, word
    return hashes


@lean_kernel
def _find_slot(hashes: np.ndarray, hashed: int) -> int:
    slot = (hashed >> 24) & (len(hashes) - 1)
    while hashes[slot, 1] != ABSENT and hashes[slot, 0] != hashed:
        slot = (slot + 1) & (len(hashes) - 1)
    return slot


# Each reader returns the position of the next field, or of the line's end.
@lean_kernel
def _read_word(text: np.ndarray, at: int) -> tuple[int, int]:
    hashed = 0
    while text[at] > _SPACE:
        hashed, at = (hashed ^ (hashed >> 29) ^ text[at]) * 0x2545F4914F6CDD1D, at + 1
    return hashed, _skip_spaces(text, at)


@lean_kernel
def _read_number(text: np.ndarray, at: int) -> tuple[float, int]:
    """A log10, as a natural log; NaN if it is no number."""
    if text[at] == _MINUS and text[at + 1] | 32 == _I:  # -inf
        return _UNLISTED * _LN_10, _read_word(text, at)[1]
    value, at = _read_decimal(text, at)
    if text[at] | 32 == _E:
        exponent, at = _read_decimal(text, at + 1)
        value *= 10.0**exponent
    is_sound = text[at] <= _SPACE and value < -_UNLISTED
    return max(value, _UNLISTED) * _LN_10 if is_sound else math.nan, _skip_spaces(text, at)


@lean_kernel
def _read_decimal(text: np.ndarray, at: int) -> tuple[float, int]:
    scale = -1.0 if text[at] == _MINUS else 1.0
    at += text[at] == _MINUS or text[at] == _PLUS
    value, digits, past_point = 0.0, 0, False
    while _ZERO <= text[at] <= _ZERO + 9 or (text[at] == _POINT and not past_point):
        if text[at] == _POINT:
            past_point = True
        else:
            value, digits = 10 * value + (text[at] - _ZERO), digits + 1
            scale *= 10 if past_point else 1
        at += 1
    return value / scale if digits else math.nan, at


@lean_kernel
def _skip_spaces(text: np.ndarray, at: int) -> int:
    while at < len(text) and text[at] <= _SPACE and text[at] != _NEWLINE:
        at += 1
    return at
