"""Transcripts as lines of the formats that `rehear transcribe` writes."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from itertools import count

from rehear.formats.datadir import Utterance
from rehear.formats.timings import Span, ctm_lines
from rehear.recognizer.transcript import Transcript

_CAPTION_CHARACTERS, _CAPTION_SECONDS, _CAPTION_PAUSE = 42, 6.0, 0.8


def format_transcript(kind: str, utterance: Utterance, transcript: Transcript) -> list[str]:
    if kind == "csv":
        return [csv_line([utterance.id, transcript.text])]
    if kind == "ctm":
        return ctm_lines(utterance.recording, words_in_recording(utterance, transcript))
    if kind == "jsonl":
        return [json.dumps(_record(utterance, transcript), ensure_ascii=False)]
    return [f"{utterance.id} {transcript.text}".rstrip()]


def words_in_recording(utterance: Utterance, transcript: Transcript) -> list[Span]:
    offset = utterance.segment.start if utterance.segment else 0
    return [Span(word, offset + start, offset + end) for word, start, end in transcript.words]


def csv_line(cells: Sequence[str]) -> str:
    """An apostrophe keeps a spreadsheet from taking a cell for a formula."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell for cell in cells
    )
    return line.getvalue().removesuffix("\r\n")


def srt_lines(words: Sequence[Span]) -> Iterator[str]:
    captions: list[Span] = []
    for word in sorted(words, key=lambda word: word.start):
        last = captions[-1] if captions else None
        if (
            last
            and word.start - last.end < _CAPTION_PAUSE
            and word.end - last.start < _CAPTION_SECONDS
            and len(last.label) + len(word.label) < _CAPTION_CHARACTERS
        ):
            captions[-1] = Span(f"{last.label} {word.label}", last.start, word.end)
        else:
            captions.append(word)
    for number, (text, start, end) in zip(count(1), captions):
        yield from [str(number), f"{_clock(start)} --> {_clock(end)}", text.replace("<", "&lt;"), ""]


def _clock(seconds: float) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"


def _record(utterance: Utterance, transcript: Transcript) -> dict:
    def dump(hypotheses: Sequence) -> list[dict]:
        return [each.model_dump(exclude_defaults=True) for each in hypotheses]

    words = [{"word": word, "start": start, "end": end} for word, start, end in transcript.words]
    record = {"id": utterance.id, "text": transcript.text, "words": words, "hyps": dump(transcript.nbest)}
    if len(transcript.pieces) > 1:
        record["pieces"] = [
            {"start": each.start, "end": each.end, "hyps": dump(each.hyps)} for each in transcript.pieces
        ]
    return record
