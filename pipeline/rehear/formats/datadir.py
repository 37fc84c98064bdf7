"""Kaldi data dirs: wav.scp, and optionally text, utt2spk and segments."""

import math
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from rehear.errors import UserError, first_few
from rehear.formats.tables import read_table, write_table

Seconds = float


@dataclass(frozen=True)
class Segment:
    recording: str
    start: Seconds
    end: Seconds  # -1 is the recording's end, as in Kaldi
    channel: int | None = None  # counted from 0; None mixes them all

    def __str__(self) -> str:
        return " ".join(str(field) for field in astuple(self) if field is not None)


@dataclass(frozen=True)
class Utterance:
    id: str
    audio: str  # an absolute path, or a command that ends in "|"
    speaker: str
    text: str | None = None
    segment: Segment | None = None

    @property
    def recording(self) -> str:
        return self.segment.recording if self.segment else self.id


def is_command(audio: str) -> bool:
    return audio.endswith("|")


def load_data_dir(folder: Path) -> list[Utterance]:
    """The utterances, sorted by id."""
    if not (folder / "wav.scp").is_file():
        raise UserError(f"{folder}: not a Kaldi data dir, since it has no wav.scp")
    recordings = {key: _locate(audio, folder) for key, audio in read_table(folder / "wav.scp").items()}
    index = folder / ("segments" if (folder / "segments").exists() else "wav.scp")
    segments = _read_segments(index, recordings) if index.name == "segments" else {}
    ids = segments.keys() if index.name == "segments" else recordings.keys()
    if not ids:
        raise UserError(f"{index}: it lists no utterances")
    texts = _read_companion(folder / "text", ids, index)
    speakers = _read_companion(folder / "utt2spk", ids, index)
    return [
        Utterance(
            id=key,
            audio=recordings[segments[key].recording if segments else key],
            speaker=speakers.get(key) or key,
            text=texts.get(key),
            segment=segments.get(key),
        )
        for key in ids
    ]


def save_data_dir(folder: Path, utterances: Sequence[Utterance], durations: Mapping[str, Seconds]) -> None:
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance.id)
    if len({(u.recording, u.audio) for u in utterances}) > len({u.recording for u in utterances}):
        raise UserError(f"{folder}: different recordings would share an id in wav.scp; rename one")
    segments = {}
    if any(u.segment for u in utterances):
        segments = {u.id: u.segment or Segment(u.id, 0, -1) for u in utterances}
    tables = {
        "wav.scp": {u.recording: u.audio for u in utterances},
        "segments": {key: str(segment) for key, segment in segments.items()},
        "text": {u.id: u.text for u in utterances if u.text is not None},
        "utt2spk": {u.id: u.speaker for u in utterances},
        "spk2utt": {speaker: " ".join(sorted(ids)) for speaker, ids in by_speaker.items()},
        "utt2dur": {key: f"{seconds:.3f}" for key, seconds in durations.items()},
    }
    for name, table in tables.items():
        if table:
            write_table(folder / name, table)


def _locate(audio: str, folder: Path) -> str:
    """A relative path is sought beside wav.scp, and then, as Kaldi does, in the current folder."""
    if is_command(audio):
        return audio
    beside = folder / audio
    return str((beside if beside.exists() else Path(audio)).absolute())


def _read_segments(path: Path, recordings: Collection[str]) -> dict[str, Segment]:
    segments = {}
    for key, fields in read_table(path).items():
        try:
            recording, start, end, *channel = fields.split()
            segment = Segment(recording, float(start), float(end), *map(int, channel))
        except ValueError, TypeError:
            raise UserError(
                f"{path}: '{key} {fields}' should be 'utterance recording start end', and perhaps a channel"
            ) from None
        if recording not in recordings:
            raise UserError(f"{path}: {key} names the recording '{recording}', which wav.scp lacks")
        if not 0 <= segment.start <= (math.inf if segment.end == -1 else segment.end):
            raise UserError(f"{path}: {key} cannot run from {start} s to {end} s")
        segments[key] = segment
    return segments


def _read_companion(path: Path, ids: Collection[str], index: Path) -> dict[str, str]:
    """An optional table, which must hold just the ids of `index`."""
    if not path.exists():
        return {}
    table = read_table(path)
    for here, there, strays in [(path, index, table.keys() - ids), (index, path, ids - table.keys())]:
        if strays:
            raise UserError(
                f"{here}: {len(strays)} id(s) are not in {there.name} ({first_few(sorted(strays))}); "
                f"add them there, or drop them with: rehear data fix {shlex.quote(str(path.parent))}"
            )
    return table
