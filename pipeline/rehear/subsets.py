"""A part that stands for the whole."""

from collections.abc import Sequence


def spread_evenly[Item](items: Sequence[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
