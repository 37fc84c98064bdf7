"""A staged speech recognition recipe. docs/transcribing.md describes its Python API."""

lazy from rehear.bias.lists import Phrase
lazy from rehear.errors import UserError
lazy from rehear.formats.nbest import Hypothesis, Nbest
lazy from rehear.recognizer.recognizer import Recognizer
lazy from rehear.recognizer.transcript import Transcript
lazy from rehear.rescore.rescorer import Rescorer

__all__ = ["Hypothesis", "Nbest", "Phrase", "Recognizer", "Rescorer", "Transcript", "UserError"]
