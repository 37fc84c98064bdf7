"""A decoder from the folders that stage 3 leaves."""

from pathlib import Path

from rehear.errors import UserError
from rehear.formats.files import read_lines
from rehear.g2p.pronouncer import Pronouncer
from rehear.ngram.model import NgramModel
from rehear.search.decoder import Decoder
from rehear.text.lexicon import LEXICON_FILE, OWN_WORDS_FILE, load_lexicon, phone_set
from rehear.text.normalise import is_mark
from rehear.text.units import Units


def decoder_for(
    units: Units,
    frame_rate: float,
    lm: NgramModel,
    lexicon: Path | None,
    dictionary: Path | None,
    extend: bool = False,
) -> Decoder:
    """The folders matter only for phones. `extend` is for an LM that the lexicon was not made for."""
    if units.delimiter is not None:
        return Decoder(units, frame_rate, lm)
    pronunciations = load_lexicon(lexicon / LEXICON_FILE) if lexicon else {}
    if dictionary is None or not set(units.names).issuperset(phone_set(pronunciations)):
        raise UserError(
            "the lexicon uses units that the acoustic model lacks; run stages 3 and 4 first (--stage 3)"
        )
    pronounce = Pronouncer(dictionary, pronunciations)
    if extend:
        own = [*read_lines(path) for path in lexicon.glob(OWN_WORDS_FILE)] if lexicon else []
        pronunciations = pronounce(word for word in [*lm.vocabulary.words, *own] if not is_mark(word))
    return Decoder(units, frame_rate, lm, pronunciations, pronounce)
