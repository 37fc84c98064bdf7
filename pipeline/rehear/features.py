"""Kaldi-compatible filterbank features, from a data dir to an ark."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import sox  # complains on import where the program is missing

from rehear.config.schema import FeatureConfig, Perturbation
from rehear.fbank import FRAMES_PER_SECOND, fbank
from rehear.formats.ark import save_matrix, writing_archive
from rehear.formats.audio import SAMPLE_RATE, read_utterances
from rehear.formats.datadir import Utterance
from rehear.formats.tables import write_table
from rehear.kernels import kernel
from rehear.progress import log, progress
from rehear.threads import threaded_map


class Features(NamedTuple):
    id: str
    original: str  # the utterance of which it may be a changed copy
    matrix: np.ndarray


def extract_features(
    groups: Iterable[Sequence[Utterance]], settings: FeatureConfig, jobs: int, allow_pipes: bool
) -> Iterator[list[Features]]:
    """For each group of utterances that share a recording."""

    def extract(group: Sequence[Utterance]) -> list[Features]:
        results = []
        for utterance, samples in zip(group, read_utterances(group, allow_pipes), strict=True):
            results.append(Features(utterance.id, utterance.id, fbank(samples, settings.bins)))
            for number, change in enumerate(settings.perturb, 1):
                copy = fbank(_perturb(samples, change), settings.bins)
                results.append(Features(f"{utterance.id}-sox{number}", utterance.id, copy))
        return results

    return threaded_map(extract, groups, jobs)


def write_features(folder: Path, extracted: Iterable[list[Features]], groups: int) -> None:
    """Leave feats.ark, feats.scp, cmvn.ark, utt2num_frames, and utt2uniq, which maps copies to originals."""
    originals: dict[str, str] = {}
    frame_counts: dict[str, str] = {}
    statistics = np.zeros((2, 1))
    with writing_archive(folder, "feats") as write:
        for key, original, matrix in chain.from_iterable(progress(extracted, "features", groups)):
            write(key, matrix)
            originals[key], frame_counts[key] = original, str(len(matrix))
            statistics = statistics + _statistics(matrix)
    save_matrix(folder / "cmvn.ark", statistics)
    write_table(folder / "utt2num_frames", frame_counts)
    write_table(folder / "utt2uniq", originals)
    log.info(f"{len(originals)} utterances, {statistics[0, -1] / FRAMES_PER_SECOND / 3600:.2f} hours")


@kernel
def _statistics(matrix: np.ndarray) -> np.ndarray:
    """In Kaldi's layout: the sums and the count, and below them the sums of squares."""
    totals = np.zeros((2, matrix.shape[1] + 1))
    sums, squares = totals
    for frame in matrix:
        for place in range(len(frame)):
            sums[place] += frame[place]
            squares[place] += np.float64(frame[place]) ** 2
    sums[-1] = len(matrix)
    return totals


def mean_and_deviation(statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, square = statistics[:, :-1] / max(statistics[0, -1], 1)
    return mean, np.sqrt(np.maximum(square - mean**2, 1e-4))


def _perturb(samples: np.ndarray, change: Perturbation) -> np.ndarray:
    logging.getLogger("sox").setLevel(logging.ERROR)  # or it advises against a tempo of 0.9, for each file
    effects = sox.Transformer()
    if change.speed:
        effects.speed(change.speed)
    if change.tempo:
        effects.tempo(change.tempo, audio_type="s", quick=True)
    if change.reverb:
        effects.reverb(change.reverb)
    if change.gain:
        effects.gain(change.gain, normalize=False, limiter=change.gain > 0)
    return effects.build_array(input_array=samples, sample_rate_in=SAMPLE_RATE).copy()
