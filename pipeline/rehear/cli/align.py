"""The command that aligns a transcript with its audio."""

import os
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rehear.errors import UserError
from rehear.progress import log
lazy from rehear.acoustic import alignment
lazy from rehear.acoustic.model import FRAME_RATE, load_acoustic_model
lazy from rehear.fbank import fbank
lazy from rehear.formats.audio import SAMPLE_RATE, read_audio
lazy from rehear.formats.files import read_lines, write_lines
lazy from rehear.formats.model_folders import check_experiment
lazy from rehear.formats.timings import ctm_lines, write_textgrid
lazy from rehear.report.alignment import plot_alignment
lazy from rehear.text.emissions import SPELLING
lazy from rehear.text.normalise import load_normalisation, normalise
lazy from rehear.text.units import load_pieces

_LONGEST_SECONDS = 120  # the trellis, and its plot, grow with the square of the length


def align(
    audio: Path,
    transcript: Annotated[str, Argument(help="A text file, or the words themselves.")],
    model: Annotated[Path, Option(help="An experiment folder, such as exp/demo.")],
    out: Annotated[Path, Option(help="Receives a .png, a .ctm and a .TextGrid, named after the audio.")],
) -> None:
    """Find when each word of a transcript is spoken, and plot the CTC trellis."""
    check_experiment(model)
    if not (model / "lang/units").is_dir():
        raise UserError(
            f"{model}: only a model that rehear has trained can align; transcribe gives word times too"
        )
    name = re.sub(r"\s+", "_", audio.stem)
    text, samples = _read_transcript(transcript, name), read_audio(audio)
    duration = len(samples) / SAMPLE_RATE
    if duration > _LONGEST_SECONDS:
        raise UserError(
            f"{audio}: it lasts {duration:.0f} s; cut it into parts of at most {_LONGEST_SECONDS} s"
        )

    acoustic_model, pieces = load_acoustic_model(model / "am"), load_pieces(model / "lang/units")
    if pieces.units != acoustic_model.units[SPELLING]:
        raise UserError(f"{model}: its units have changed since its model was trained; run stage 4 again")
    features = fbank(samples, acoustic_model.bins)
    words = normalise(text, load_normalisation(model / "lang/units")).split()
    result = alignment.align(acoustic_model.emit([features])[0][SPELLING], FRAME_RATE, words, pieces)
    write_lines(out / f"{name}.ctm", ctm_lines(name, result.words))
    write_textgrid(out / f"{name}.TextGrid", {"words": result.words, "units": result.units}, duration)
    plot_alignment(out / f"{name}.png", features, result)
    log.info(f"wrote {out / name}.png, .ctm and .TextGrid")


def _read_transcript(argument: str, name: str) -> str:
    if not os.path.isfile(argument):  # noqa: PTH113 (Path.is_file fails on a sentence too long for a name)
        if re.fullmatch(r"\S*/\S*|.*\.(txt|lab)", argument):
            raise UserError(f"{argument}: no such file")
        return argument
    lines = read_lines(Path(argument))
    # In a Kaldi text file, the line that starts with the audio's name is its transcript.
    own = [line.removeprefix(name) for line in lines if line.split()[0] == name]
    if len(lines) > 1 and re.fullmatch(r"text|.*\.trans\.txt", Path(argument).name):
        if not own:
            raise UserError(f"{argument}: no line starts with the audio's name, {name}; give its words")
    elif name.isalpha():  # hello.wav may well begin with that word
        own = []
    return " ".join(own or lines)
