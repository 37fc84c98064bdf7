"""Augmentation on log-mel features, where it costs far less than on audio."""

import numpy as np

from rehear.config.schema import Augmentation
from rehear.fbank import FRAMES_PER_SECOND


def augment(
    features: np.ndarray, frames: int, mean: np.ndarray, settings: Augmentation, random: np.random.Generator
) -> np.ndarray:
    """A changed copy, stretched to `frames`. Masked cells take the `mean` of their bin."""
    bins = features.shape[1]
    warp = 1 + random.uniform(-settings.warp, settings.warp)
    features = _interpolate(features, np.linspace(0, len(features) - 1, frames))
    features = _interpolate(features.T.copy(), np.minimum(np.arange(bins) * warp, bins - 1)).T
    level, tilt, bow = random.normal(0, settings.gain, 3)
    axis = np.linspace(0, np.pi, bins)
    features += (level + 0.5 * tilt * np.cos(axis) + 0.5 * bow * np.cos(2 * axis)).astype(np.float32)
    for _ in range(settings.frequency_masks):
        band = _random_span(bins, settings.frequency_mask_bins, random)
        features[:, band] = mean[band]
    for _ in range(int(settings.time_masks * frames / FRAMES_PER_SECOND + random.random())):
        features[_random_span(frames, settings.time_mask_frames, random)] = mean
    return features


def _interpolate(rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    below = positions.astype(np.int64)
    share = (positions - below).astype(np.float32)[:, None]
    return rows[below] * (1 - share) + rows[np.minimum(below + 1, len(rows) - 1)] * share


def _random_span(length: int, longest: int, random: np.random.Generator) -> slice:
    size = random.integers(min(longest, length) + 1)
    start = random.integers(length - size + 1)
    return slice(start, start + size)
