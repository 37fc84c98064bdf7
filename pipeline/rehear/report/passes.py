"""The passes that an experiment may have, in the order in which they are shown."""

from typing import NamedTuple


class Pass(NamedTuple):
    key: str  # in results.json
    folder: str  # under exp/<name>/
    label: str


PASSES = (
    Pass("greedy", "greedy", "greedy"),
    Pass("no_list", "decode_no_list", "first pass, no list"),
    Pass("first_pass", "decode", "first pass"),
    Pass("redecoded", "redecode", "with sampled text"),
    Pass("rescored_blind", "rescore_blind", "rescored, ignoring bias"),
    Pass("rescored", "rescore", "rescored"),
)
LABELS = {each.key: each.label for each in PASSES} | {"oracle": "oracle"}
