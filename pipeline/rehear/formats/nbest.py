"""N-best lists as JSON Lines. Scores are natural logs, unweighted and kept apart."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rehear.errors import UserError
from rehear.formats.files import write_lines
from rehear.formats.jsonl import read_records

AM, NGRAM, GRAPH, BIAS = "am", "ngram", "graph", "bias"
# Counts, whose weights may have either sign. The last is not stored, since a hypothesis shows it.
BLANKS, UNKNOWN_WORDS, WORDS = "blanks", "unknown", "words"
MOST_HYPOTHESES = 10_000  # in one list


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class BiasSpan(_Part):
    """Words `start` up to `stop` are a phrase from the bias list."""

    start: int
    stop: int
    score: float  # its boosted log probability without context
    token: str  # its class, and
    share: float  # its log probability within that


class Hypothesis(_Part):
    text: str
    scores: dict[str, float]
    times: tuple[tuple[float, float], ...] = ()  # each word's start and end, in seconds
    spans: tuple[BiasSpan, ...] = ()


class Nbest(_Part):
    id: str
    hyps: Annotated[list[Hypothesis], Field(max_length=MOST_HYPOTHESES)]  # best first
    weights: dict[str, float] = {}  # under which they were ranked, if that is known

    @property
    def best_text(self) -> str:
        return self.hyps[0].text if self.hyps else ""

    def to_line(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def with_scores(self, columns: Mapping[str, Sequence[float]]) -> Nbest:
        """Each column has a score for each hypothesis."""
        hyps = [
            each.model_copy(update={"scores": each.scores | {name: columns[name][row] for name in columns}})
            for row, each in enumerate(self.hyps)
        ]
        return self.model_copy(update={"hyps": hyps})

    def with_texts(self, change: Callable[[str], str]) -> Nbest:
        hyps = [each.model_copy(update={"text": change(each.text)}) for each in self.hyps]
        return self.model_copy(update={"hyps": hyps})

    @model_validator(mode="after")
    def _check_hypotheses(self) -> Self:
        for hypothesis in self.hyps:
            if AM not in hypothesis.scores or hypothesis.scores.keys() != self.hyps[0].scores.keys():
                raise ValueError("every hypothesis needs the same scores, and 'am' among them")
            stop = 0
            for span in hypothesis.spans:
                if not stop <= span.start < span.stop <= len(hypothesis.text.split()):
                    raise ValueError("spans must lie within the text, in order")
                stop = span.stop
        return self


def read_nbest(path: Path) -> Iterator[Nbest]:
    seen = set()
    for number, nbest in read_records(path, Nbest, "an n-best list"):
        if len(nbest.id.split()) != 1:
            raise UserError(f"{path}:{number}: the id '{nbest.id}' should be one word, as in a Kaldi table")
        if nbest.id in seen:
            raise UserError(f"{path}:{number}: a second list for '{nbest.id}'; keep one")
        seen.add(nbest.id)
        yield nbest


def write_nbest(path: Path, lists: Iterable[Nbest]) -> None:
    write_lines(path, map(Nbest.to_line, lists))
