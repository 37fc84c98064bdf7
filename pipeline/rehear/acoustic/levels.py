"""Where in a recording there may be speech, and how loud it is. Levels are natural logs of energy."""

import numpy as np

from rehear.fbank import FRAMES_PER_SECOND, SILENCE

_SMOOTHING = 10  # frames
_LOUDNESS = 0.3  # in a mean of energies to this power, short pauses count for little
_NEAR = 2 * FRAMES_PER_SECOND  # longer pauses are cut down to this on either side of a sound
# Rises above the background: the most of steady noise, and of breaths and rustling.
_STEADY, _FAINT = 0.5, 2.5
_USUAL_LIFT = -2.0  # what centring does to speech that is as loud as the train set's


def may_be_speech(features: np.ndarray) -> bool:
    """Silence and steady noise are unlike anything heard in training, and a model may make words of them."""
    return len(features) > _SMOOTHING and bool(_rise(features).max() > _STEADY)


def centred(features: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """With their own mean spectrum swapped for `mean`. A pause is never made as loud as speech."""
    rise = _rise(features)
    is_faint = rise.max() <= _FAINT
    near = _moving_mean(rise > _FAINT, 2 * _NEAR + 1) > 0
    lift = (
        mean - np.log(np.exp(_LOUDNESS * (features if is_faint else features[near])).mean(axis=0)) / _LOUDNESS
    )
    if is_faint:
        lift -= max(lift.mean() - _USUAL_LIFT, 0)
    return features + lift


def _rise(features: np.ndarray) -> np.ndarray:
    """Each frame's level above the background. Digital silence is no background."""
    levels = features.mean(axis=1)
    heard = levels > SILENCE + 1
    background = np.quantile(levels[heard], 0.1) if heard.any() else 0
    return _moving_mean(np.where(heard, levels - background, 0), _SMOOTHING)


def _moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    return np.convolve(values, np.ones(width) / width)[width // 2 :][: len(values)]
