"""Log mel filterbank energies, as from Kaldi's `compute-fbank-feats --dither=0`.

torchaudio gives the same numbers, but takes longer than Kaldi itself.
"""

from functools import cache

import numpy as np

from rehear.formats.audio import SAMPLE_RATE
from rehear.kernels import fast_kernel, summing_kernel

FRAMES_PER_SECOND = 100
_SHIFT, _LENGTH, _FFT = SAMPLE_RATE // FRAMES_PER_SECOND, 400, 512
_PREEMPHASIS = np.float32(0.97)
_LOWEST_HZ = 20
_FLOOR = np.finfo(np.float32).eps
SILENCE = float(np.log(_FLOOR))  # what every bin of a digitally silent frame holds
_BLOCK = 64  # frames, which stay in the CPU's cache
# Povey's window. It also brings samples to Kaldi's int16 range, and undoes the FFT's scaling.
_WINDOW = (np.hanning(_LENGTH) ** 0.85 * 32768 * _FFT).astype(np.float32)


def fbank(samples: np.ndarray, bins: int) -> np.ndarray:
    """[frames, bins], from samples between -1 and 1."""
    samples = np.ascontiguousarray(samples, np.float32)
    energies = np.empty((max((len(samples) - _LENGTH) // _SHIFT + 1, 0), bins), np.float32)
    frames = np.zeros((_BLOCK, _FFT), np.float32)
    spectra: np.ndarray = np.zeros((_FFT // 2 + 1, _BLOCK), np.complex64)
    for first in range(0, len(energies), _BLOCK):
        block = energies[first : first + _BLOCK]
        _cut_frames(samples[first * _SHIFT :], _WINDOW, frames[: len(block)])
        np.fft.rfft(frames, norm="forward", out=spectra.T)  # unscaled, numpy would work in float64
        _apply_filters(spectra.view(np.float32), *_mel_filters(bins), block)
    return np.log(energies, out=energies)


@cache
def _mel_filters(bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Triangles, [bins, frequencies], and where each one starts and stops."""
    mel = np.log1p(np.array([_LOWEST_HZ, *np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)]) / 700)
    places = (mel[1:] - mel[0]) / (mel[-1] - mel[0]) * (bins + 1)
    filters = np.maximum(1 - np.abs(places - np.arange(1, bins + 1)[:, None]), 0).astype(np.float32)
    starts = (filters > 0).argmax(axis=1)
    return filters, np.column_stack([starts, starts + np.count_nonzero(filters, axis=1)]).astype(np.uint32)


@summing_kernel
def _cut_frames(samples: np.ndarray, window: np.ndarray, frames: np.ndarray) -> None:
    """Less their mean, pre-emphasised and windowed. The first sample stays 0, as the window does."""
    for row in range(len(frames)):
        part, offset = samples[row * _SHIFT :], np.float32(0)
        for place in range(_LENGTH):
            offset += part[place]
        offset *= np.float32((1 - _PREEMPHASIS) / _LENGTH)
        for place in range(_LENGTH - 1):
            emphasised = part[place + 1] - _PREEMPHASIS * part[place] - offset
            frames[row, place + 1] = emphasised * window[place + 1]


@fast_kernel
def _apply_filters(spectra: np.ndarray, filters: np.ndarray, bands: np.ndarray, energies: np.ndarray) -> None:
    """`spectra` has a row for each frequency, with the frames' real and imaginary parts in turn.

    Bands are narrow, so it is the loop over frames that can be vectorised.
    """
    energy = np.empty(2 * _BLOCK, np.float32)
    for band in range(len(bands)):
        energy[:] = 0
        for place in range(bands[band, 0], bands[band, 1]):
            parts, weight = spectra[place], filters[band, place]
            for part in range(2 * _BLOCK):
                energy[part] += weight * parts[part] * parts[part]
        for row in range(len(energies)):
            energies[row, band] = max(energy[2 * row] + energy[2 * row + 1], _FLOOR)
