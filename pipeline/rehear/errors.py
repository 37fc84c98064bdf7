"""The one exception that users are meant to see."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice


class UserError(Exception):
    """A fault in the user's input or set-up. Its message gives place, cause and remedy."""


def first_few(names: Collection[str], limit: int = 3) -> str:
    return ", ".join(islice(names, limit)) + (", ..." if len(names) > limit else "")


def suggest(name: str, valid: Iterable[str]) -> str:
    """A hint for a name that is not among the valid ones."""
    choices = sorted(valid)
    nearest = get_close_matches(name, choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"


def describe_fault(error: UserError | OSError) -> str:
    if isinstance(error, UserError):
        return f"error: {error}"
    place = f"{error.filename}: " if error.filename else ""
    return f"error: {place}{error.strerror or error}"
