"""An alignment as a figure: spectrogram, trellis with the best path, units and words, on one time axis."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rehear.acoustic.alignment import Alignment
from rehear.acoustic.trellis import IMPOSSIBLE
from rehear.fbank import FRAMES_PER_SECOND
from rehear.formats.timings import Span

_PATH_COLOUR = "#d7301f"
_WORD_COLOURS = ("#c6dbef", "#fdd9a8")
_INCHES_PER_SECOND = 3.0
_MOST_NAMED_UNITS = 60  # more names than this would overlap on the trellis's axis


def plot_alignment(path: Path, features: np.ndarray, alignment: Alignment) -> None:
    duration = len(alignment.path) / alignment.frame_rate
    figure = Figure(figsize=(np.clip(_INCHES_PER_SECOND * duration, 12, 180), 9), layout="constrained")
    sound, trellis, units, words = figure.subplots(4, sharex=True, height_ratios=[3, 10, 0.8, 0.8])
    extent = (0, len(features) / FRAMES_PER_SECOND, 0, features.shape[1])
    floor = np.percentile(features, 20)
    sound.imshow(features.T, cmap="Greys", origin="lower", aspect="auto", extent=extent, vmin=floor)
    sound.set_ylabel("mel bin")
    _draw_trellis(trellis, alignment, duration)
    word_starts = [word.start for word in alignment.words]
    owners = np.searchsorted(word_starts, [unit.start for unit in alignment.units], "right") - 1
    _draw_tier(units, "units", alignment.units, owners.tolist(), 9)
    _draw_tier(words, "words", alignment.words, range(len(alignment.words)), 10)
    for start in word_starts:
        for axes in (sound, trellis):
            axes.axvline(start, color="0.45", linewidth=0.6, linestyle=":")
    words.set(xlabel="seconds", xlim=(0, duration))
    figure.savefig(path, dpi=130)


def _draw_trellis(axes: Axes, alignment: Alignment, duration: float) -> None:
    # Forward scores fall with every frame, so each frame is shown against its own best state.
    scores = np.ma.masked_less(alignment.trellis, IMPOSSIBLE / 2)
    relative = scores - scores.max(axis=1, keepdims=True)
    extent = (0, duration, -0.5, scores.shape[1] - 0.5)
    image = axes.imshow(
        relative.T, cmap="Blues", origin="lower", aspect="auto", extent=extent, vmin=-60, interpolation="none"
    )
    times = (np.arange(len(alignment.path)) + 0.5) / alignment.frame_rate
    on_unit = alignment.path % 2 == 1
    axes.plot(
        times, alignment.path, color=_PATH_COLOUR, label=f"best path: log P = {alignment.path_score:.1f}"
    )
    for chosen, fill, label in [(on_unit, _PATH_COLOUR, "a unit"), (~on_unit, "white", "a blank")]:
        axes.plot(times[chosen], alignment.path[chosen], "o", ms=4.5, mec=_PATH_COLOUR, mfc=fill, label=label)
    axes.legend(title=f"all paths: log P = {alignment.log_likelihood:.1f}", loc="upper left", fontsize=11)
    axes.set_ylabel("CTC state: the units, with blanks between them")
    if len(alignment.units) <= _MOST_NAMED_UNITS:
        names = [unit.label for unit in alignment.units]
        axes.set_yticks(range(1, scores.shape[1], 2), names, fontsize=8, parse_math=False)
    key = axes.figure.colorbar(image, axes.inset_axes((0.74, 0.1, 0.23, 0.025)), orientation="horizontal")
    key.ax.set_title("forward log score, against the frame's best", fontsize=10)


def _draw_tier(axes: Axes, name: str, spans: Sequence[Span], words: Sequence[int], size: int) -> None:
    for (label, start, end), word in zip(spans, words, strict=True):
        axes.axvspan(start, end, facecolor=_WORD_COLOURS[word % 2], edgecolor="white")
        cramped = len(label) * size / 110 > (end - start + 0.04) * _INCHES_PER_SECOND
        style = {"fontsize": size - 2 * cramped, "rotation": 90 * cramped, "parse_math": False}
        axes.text((start + end) / 2, 0.5, label, ha="center", va="center", **style)  # type: ignore[arg-type]
    axes.set_yticks([0.5], [name])
    axes.set_ylim(0, 1)
    axes.tick_params(axis="y", length=0)
