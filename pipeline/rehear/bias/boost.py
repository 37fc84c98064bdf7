"""How much likelier a phrase becomes by being listed."""

from collections.abc import Sequence

import numpy as np

from rehear.bias.lists import Phrase

_PHANTOMS = 20  # a list of one phrase does not mean that nothing else is said
_LIFT = 5.0
_EVENNESS = 0.5
_CEILING = -1.0
_LONG_LIST, _CROWDING = 120, 1.5


def share_of_list(phrases: Sequence[Phrase]) -> np.ndarray:
    """The log probability of each phrase, given that one from the list is said."""
    return np.log([phrase.weight for phrase in phrases]) - np.log(len(phrases) + _PHANTOMS)


def boost_phrases(unboosted: np.ndarray, shares: np.ndarray, listed: int) -> np.ndarray:
    """What to add to each phrase's log probability, given what an LM makes of it without context.

    Equal boosts would let common words swamp the rest, and equal results would make the oddest names fire
    falsely; this lies halfway. A phrase's share alone does not keep a long list from doing harm, so past
    about 100 `listed` phrases each gets less still.
    """
    lift = _LIFT - _CROWDING * np.log(max(listed / _LONG_LIST, 1))
    return np.maximum(shares + np.minimum(lift - _EVENNESS * unboosted, _CEILING - unboosted), 0)
