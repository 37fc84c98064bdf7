"""Audio from files and from wav.scp commands, as 16 kHz mono."""

import io
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
lazy import torch  # slow to import, and most corpora never get here
lazy from torchaudio.functional import resample

from rehear.errors import UserError
from rehear.formats.datadir import Seconds, Utterance, is_command

SAMPLE_RATE = 16_000
MAX_OVERSHOOT: Seconds = 0.5  # how far past its recording a segment may end: Kaldi's default
WINDOW_SECONDS, OVERLAP_SECONDS = 36, 4
_UNKNOWN_LENGTH = 0x7FFF0000  # and above: what a program puts in the header when it writes to a pipe
_MISSING_DATA = re.compile(r"^\s*(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_BROKEN_OGG = ("Last page lacks an end-of-stream bit", "Junk after the last page")


class Recording:
    """An open one, from which one thread reads utterances."""

    def __init__(self, sound: soundfile.SoundFile) -> None:
        self._sound = sound

    def read(self, utterance: Utterance) -> np.ndarray:
        """Samples between -1 and 1."""
        return self._read(utterance, *self._span(utterance))

    def windows(self, utterance: Utterance) -> Iterator[np.ndarray]:
        """The same in overlapping parts, for audio of any length."""
        for start, stop in _window_bounds(*self._span(utterance), self._sound.samplerate):
            yield self._read(utterance, start, stop)

    def duration(self, utterance: Utterance) -> Seconds:
        start, stop = self._span(utterance)
        return (stop - start) / self._sound.samplerate

    def _read(self, utterance: Utterance, start: int, stop: int) -> np.ndarray:
        sound = self._sound
        with _naming_faults(utterance):
            if start != sound.tell():
                sound.seek(start)
            if sound.subtype == "PCM_16":  # libsndfile takes twice as long as numpy to make floats
                samples = sound.read(stop - start, dtype="int16", always_2d=True) * np.float32(2**-15)
            else:
                samples = sound.read(stop - start, dtype="float32", always_2d=True)
        if len(samples) < stop - start - sound.samplerate // 10:  # an MP3's stated length is an estimate
            raise _cut_short(utterance)
        if utterance.segment and utterance.segment.channel is not None:
            samples = samples[:, [utterance.segment.channel]]
        return _to_mono(samples, sound.samplerate, f"{utterance.audio}: {utterance.id}")

    def _span(self, utterance: Utterance) -> tuple[int, int]:
        segment, sound = utterance.segment, self._sound
        if segment is None:
            return 0, sound.frames
        if not 0 <= (segment.channel or 0) < sound.channels:
            raise UserError(
                f"segment {utterance.id} names channel {segment.channel}, but those of {utterance.audio} "
                f"go from 0 to {sound.channels - 1}; correct the segments file"
            )
        length = sound.frames / sound.samplerate
        if segment.start >= length or segment.end > length + MAX_OVERSHOOT:
            raise UserError(
                f"segment {utterance.id} ({segment.start} to {segment.end} s) lies outside "
                f"{utterance.audio}, which lasts {length:.2f} s; correct the segments file"
            )
        end = length if segment.end == -1 else min(segment.end, length)
        return round(segment.start * sound.samplerate), round(end * sound.samplerate)


@contextmanager
def open_recording(utterance: Utterance, allow_pipes: bool = False) -> Iterator[Recording]:
    source = utterance.audio
    if not is_command(source) and not Path(source).is_file():
        raise UserError(f"{source}: no such audio file (utterance {utterance.id})")
    with _naming_faults(utterance):
        sound = soundfile.SoundFile(_run(utterance, allow_pipes) if is_command(source) else source)
    with sound:
        if _is_cut_short(sound):
            raise _cut_short(utterance)
        yield Recording(sound)


def file_utterance(path: Path) -> Utterance:
    return Utterance(path.stem, str(path.absolute()), speaker="")


def read_audio(path: Path) -> np.ndarray:
    return next(read_utterances([file_utterance(path)]))


def group_by_recording(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """Runs of neighbours that share a recording, in the given order."""
    return [list(run) for _, run in groupby(utterances, key=lambda utterance: utterance.audio)]


def read_utterances(utterances: Sequence[Utterance], allow_pipes: bool = False) -> Iterator[np.ndarray]:
    """The samples of utterances that share one recording, which is opened once."""
    with open_recording(utterances[0], allow_pipes) as recording:
        yield from map(recording.read, utterances)


def measure_utterances(utterances: Sequence[Utterance], allow_pipes: bool = False) -> dict[str, Seconds]:
    """The durations of utterances that share one recording."""
    with open_recording(utterances[0], allow_pipes) as recording:
        return {utterance.id: recording.duration(utterance) for utterance in utterances}


def windows_of_samples(samples: np.ndarray, rate: int) -> Iterator[np.ndarray]:
    """Floats between -1 and 1, or signed integers at full scale; [time], or [time, channels]."""
    if (
        samples.dtype.kind not in "fi"
        or samples.ndim not in (1, 2)
        or samples.shape[1:] > (32,)
        or rate < 1000
    ):
        raise UserError(
            "audio should be floats or signed integers, [time] or [time, channels], at a rate in Hz"
        )
    if samples.dtype == np.int64:
        raise UserError("no audio has 64-bit integers, so their scale is unknown; convert them, as to int16")
    scale = np.float32(1 if samples.dtype.kind == "f" else -1 / np.iinfo(samples.dtype).min)
    columns = samples if samples.ndim == 2 else samples[:, None]
    for start, stop in _window_bounds(0, len(samples), rate):
        yield _to_mono(columns[start:stop].astype(np.float32) * scale, rate, "the audio")


def _window_bounds(start: int, stop: int, rate: int) -> Iterator[tuple[int, int]]:
    size, overlap = WINDOW_SECONDS * rate, OVERLAP_SECONDS * rate
    return (
        (first, min(first + size, stop))
        for first in range(start, max(stop - overlap, start + 1), size - overlap)
    )


@contextmanager
def _naming_faults(utterance: Utterance) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        cause = error.error_string or "it is damaged"
        raise UserError(f"{utterance.audio}: cannot read {utterance.id} as audio: {cause}") from None


def _is_cut_short(sound: soundfile.SoundFile) -> bool:
    """libsndfile reads what there is, and says so only in its log."""
    sizes = _MISSING_DATA.search(sound.extra_info)
    if sizes:
        return int(sizes[2]) + 1024 < int(sizes[1]) < _UNKNOWN_LENGTH
    return sound.frames >= 1 << 62 or all(sign in sound.extra_info for sign in _BROKEN_OGG)


def _cut_short(utterance: Utterance) -> UserError:
    return UserError(f"{utterance.audio}: the audio of {utterance.id} is cut short; copy or convert it again")


def _run(utterance: Utterance, allow_pipes: bool) -> io.BytesIO:
    command = utterance.audio.removesuffix("|").strip()
    if not allow_pipes:
        raise UserError(
            f"wav.scp gives a command for {utterance.id} ({command}); if you trust it, pass --allow-pipes"
        )
    result = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode:
        stderr = result.stderr.decode(errors="replace").strip()
        raise UserError(f"the wav.scp command for {utterance.id} failed ({command}): {stderr}")
    stream = bytearray(result.stdout)
    if stream.startswith(b"RIFF") and (chunk := stream.find(b"data", 12)) > 0:
        # A program that writes to a pipe cannot go back to put the true length in the header.
        stream[chunk + 4 : chunk + 8] = (len(stream) - chunk - 8).to_bytes(4, "little", signed=True)
    return io.BytesIO(stream)


def _to_mono(channels: np.ndarray, rate: int, name: str) -> np.ndarray:
    samples = channels.mean(axis=1) if channels.shape[1] > 1 else channels[:, 0]
    if not np.isfinite(samples).all():
        raise UserError(f"{name} has samples that are NaN or infinite")
    if rate == SAMPLE_RATE or not len(samples):
        return samples
    return resample(torch.from_numpy(samples), rate, SAMPLE_RATE, lowpass_filter_width=32).numpy()
