"""A short utterance as the report shows it: a spectrogram, sound, and timed words."""

import io
from base64 import b64encode
from dataclasses import dataclass

import numpy as np
import soundfile
from matplotlib.image import imsave
from numpy.lib.stride_tricks import sliding_window_view

from rehear.formats.audio import SAMPLE_RATE
from rehear.formats.nbest import Hypothesis
from rehear.formats.timings import Span

_WINDOW, _HOP, _BINS = 320, 80, 120


@dataclass(frozen=True)
class Clip:
    id: str
    reference: str
    seconds: float
    sound: str  # data URLs
    picture: str
    words: list[Span]


def make_clip(key: str, reference: str, samples: np.ndarray, heard: Hypothesis) -> Clip:
    sound, picture = io.BytesIO(), io.BytesIO()
    soundfile.write(sound, samples.clip(-1, 1), SAMPLE_RATE, format="WAV")
    frames = sliding_window_view(np.pad(np.diff(samples), _WINDOW // 2), _WINDOW)[::_HOP] * np.hanning(
        _WINDOW
    )
    level = np.log(np.abs(np.fft.rfft(frames))[:, :_BINS] + 1e-6)
    low, high = np.percentile(level, [25, 99.8])
    imsave(picture, level.T, vmin=low, vmax=high, cmap="Greys", origin="lower", format="jpeg")
    words = [Span(word, *time) for word, time in zip(heard.text.split(), heard.times, strict=False)]
    urls = data_url("audio/wav", sound.getvalue()), data_url("image/jpeg", picture.getvalue())
    return Clip(key, reference, len(samples) / SAMPLE_RATE, *urls, words)


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
