"""The units that an acoustic model emits."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import sentencepiece

from rehear.config.schema import UnitConfig
from rehear.errors import UserError

BLANK = 0
BLANK_NAME = "<blank>"
WORD_START = "▁"
WORD_END = "|"  # follows the name of a phone that ends a word, where those are units of their own


@dataclass(frozen=True)
class Units:
    names: tuple[str, ...]  # the blank comes first
    delimiter: str | None  # what opens a word in units that spell; phones have none

    def spell(self, ids: Sequence[int]) -> str:
        text = "".join(self.names[unit] for unit in ids)
        return " ".join(text.replace(self.delimiter or " ", " ").split())

    @cached_property
    def marks_word_ends(self) -> bool:
        return self.delimiter is None and self.names[1] + WORD_END in self.names

    def of_word(self, phones: Sequence[str]) -> Sequence[str]:
        """The names of the units with which a pronunciation is said."""
        return (*phones[:-1], phones[-1] + WORD_END) if phones and self.marks_word_ends else phones

    def encode_word(self, phones: Sequence[str]) -> list[int]:
        return list(map(self.names.index, self.of_word(phones)))

    def with_word_ends(self) -> Units:
        return Units((*self.names, *(name + WORD_END for name in self.names[1:])), self.delimiter)


class Pieces:
    """A sentencepiece model."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self.units = Units(tuple(map(self._processor.id_to_piece, range(len(self._processor)))), WORD_START)

    def encode(self, sentence: str) -> list[int]:
        return self._processor.encode(sentence)


def load_pieces(folder: Path) -> Pieces:
    return Pieces((folder / "units.model").read_bytes())


def train_pieces(sentences: Sequence[str], settings: UnitConfig) -> Pieces:
    characters = set("".join(sentences)) - {" "}
    if not characters:
        raise UserError("the training transcripts hold no words to make units from")
    fewest = len(characters) + 3  # with the blank, <unk> and the word start
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        model_type=settings.model,
        vocab_size=max(settings.size, fewest),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=1 << 20,
        pad_id=BLANK,
        pad_piece=BLANK_NAME,
        unk_id=1,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,  # the result depends on it
        minloglevel=2,
    )
    return Pieces(model.getvalue())
