"""What a recogniser returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from rehear.formats.nbest import Hypothesis
from rehear.formats.timings import Span


@dataclass(frozen=True)
class Piece:
    """A stretch of audio that was decoded as one utterance. Its hypotheses' times count from its start."""

    start: float
    end: float
    hyps: Sequence[Hypothesis]  # best first


@dataclass(frozen=True)
class Transcript:
    pieces: Sequence[Piece]  # one, unless the audio is long

    @property
    def text(self) -> str:
        return " ".join(word.label for word in self.words)

    @property
    def words(self) -> list[Span]:
        """With their start and end, in seconds."""
        return [
            Span(word, round(piece.start + start, 3), round(piece.start + end, 3))
            for piece in self.pieces
            for word, (start, end) in zip(piece.hyps[0].text.split(), piece.hyps[0].times, strict=True)
        ]

    @property
    def nbest(self) -> list[Hypothesis]:
        """Best first. Audio of several pieces has only its best here; each piece has a list of its own."""
        if len(self.pieces) == 1:
            return list(self.pieces[0].hyps)
        best = [piece.hyps[0].scores for piece in self.pieces]
        scores = {name: round(sum(each[name] for each in best), 3) for name in best[0]}
        return [Hypothesis(text=self.text, scores=scores, times=tuple(word[1:] for word in self.words))]
