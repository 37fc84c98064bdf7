"""A staged speech recognition recipe. docs/transcribing.md describes its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Hypothesis", "Nbest", "Phrase", "Recognizer", "Rescorer", "Transcript", "UserError"]

if TYPE_CHECKING:
    from rehear.bias.lists import Phrase
    from rehear.errors import UserError
    from rehear.formats.nbest import Hypothesis, Nbest
    from rehear.recognizer.recognizer import Recognizer
    from rehear.recognizer.transcript import Transcript
    from rehear.rescore.rescorer import Rescorer

_HOMES = {
    "Hypothesis": "formats.nbest",
    "Nbest": "formats.nbest",
    "Phrase": "bias.lists",
    "Recognizer": "recognizer.recognizer",
    "Rescorer": "rescore.rescorer",
    "Transcript": "recognizer.transcript",
    "UserError": "errors",
}


def __getattr__(name: str) -> Any:
    """Each is imported on first use, so that a command which needs no torch does not wait for it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rehear' has no attribute '{name}'")
    return getattr(import_module(f"rehear.{_HOMES[name]}"), name)
