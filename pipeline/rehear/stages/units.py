"""Stage 3, the part that the acoustic model needs: units, and the means to pronounce any word."""

from collections.abc import Sequence
from pathlib import Path

from rehear.config.schema import UnitConfig
from rehear.errors import UserError
from rehear.formats.files import read_lines, write_json, write_lines
from rehear.g2p.model import train_g2p
from rehear.g2p.pronouncer import DICTIONARY_FILE, G2P_FILE
from rehear.ngram.model import save_ngram
from rehear.progress import log
from rehear.stages.job import Job
from rehear.text.lexicon import Lexicon, import_dictionary, phone_set, save_lexicon
from rehear.text.units import BLANK_NAME, Units, train_pieces


def make_units(job: Job, settings: UnitConfig) -> None:
    pieces = train_pieces(list(job.transcripts("train").values()), settings)
    (job.folder / "units.model").write_bytes(pieces.model)
    write_lines(job.folder / "units.txt", pieces.units.names)
    write_json(job.folder / "normalisation.json", job.normalisation.model_dump())
    log.info(f"{len(pieces.units.names)} units")


def make_dictionary(job: Job, paths: Sequence[Path]) -> None:
    if not paths:
        raise UserError("the recipe's dictionary is missing; run stage 0 first (--stage 0), or pass --corpus")
    dictionary: Lexicon = {}
    for path in paths:
        dictionary |= import_dictionary(path, job.normalisation)
    phones = phone_set(dictionary)
    save_lexicon(job.folder / DICTIONARY_FILE, dictionary)
    write_lines(job.folder / "phones.txt", [BLANK_NAME, *phones])
    save_ngram(job.folder / G2P_FILE, train_g2p(dictionary))
    log.info(f"{len(dictionary):,} words, {len(phones)} phones")


def load_phones(folder: Path) -> Units:
    return Units(tuple(read_lines(folder / "phones.txt")), delimiter=None)
