"""Commands that put trained models to use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rehear.cli.options import AllowPipes, Bias, Device, Jobs
from rehear.errors import UserError, first_few
from rehear.progress import log, progress
from rehear.threads import available_cores
lazy from rehear.bias.lists import BiasLists, read_bias_lists
lazy from rehear.formats.audio_folders import find_utterances
lazy from rehear.formats.datadir import Utterance
lazy from rehear.formats.files import check_not_input, write_lines
lazy from rehear.recognizer.batch import transcribe_all
lazy from rehear.recognizer.folders import ModelFolder
lazy from rehear.recognizer.outputs import csv_line, format_transcript, srt_lines, words_in_recording
lazy from rehear.recognizer.recognizer import Recognizer
lazy from rehear.recognizer.transcript import Transcript
lazy from rehear.training.devices import prepare_for_emissions

Format = Literal["text", "csv", "jsonl", "ctm", "srt"]
_FORMATS = ("csv", "jsonl", "ctm", "srt")


def transcribe(
    inputs: Annotated[list[Path], Argument(metavar="AUDIO|FOLDER|DATA_DIR...")],
    model: Annotated[str, Option(help="An experiment, an export, or a Hugging Face CTC model.")],
    lm: Annotated[list[Path] | None, Option(help="In place of the model's own LMs. May be repeated.")] = None,
    bias: Bias = None,
    kind: Annotated[Format | None, Option("--format", help="By default as --out ends, or else text.")] = None,
    columns: Annotated[str, Option(help="The two names in a CSV's heading.")] = "id,text",
    out: Annotated[
        Path | None, Option(help="A file; or a folder, for the SRT of several recordings.")
    ] = None,
    nj: Jobs = None,
    device: Device = "auto",
    allow_pipes: AllowPipes = False,
) -> None:
    """Transcribe audio of any length."""
    chosen = kind or (_ending(out) if _ending(out) in _FORMATS else "text")
    utterances, heading = find_utterances(inputs), [name.strip() for name in columns.split(",")]
    if len(heading) != 2:
        raise UserError(f"--columns {columns}: give two names, with a comma between them")
    if (
        chosen == "srt"
        and len({each.audio for each in utterances}) > 1
        and (not out or _ending(out) == "srt")
    ):
        raise UserError("an SRT file serves one recording; give --out a folder")
    if out:
        check_not_input(
            out,
            [
                bias,
                *(lm or ()),
                *(
                    each / name
                    for each in inputs
                    for name in ("", "text", "wav.scp")
                    if not (each / name).is_dir()
                ),
            ],
        )
        if chosen != "srt" and out.is_dir():
            raise UserError(f"{out}: this is a folder; give --out a file")

    prepare_for_emissions(device)
    recognizer = Recognizer(model, lm or (), device)
    lists = read_bias_lists(bias, recognizer.normalisation) if bias else BiasLists((), {})
    utterances = [
        replace(each, speaker=lists.guess_speaker(each.id)) if each.speaker == each.id else each
        for each in utterances
    ]
    lists.check_applies({each.id: each.speaker for each in utterances})
    failed = []

    def finished() -> Iterator[tuple[Utterance, Transcript]]:
        outcomes = transcribe_all(recognizer, utterances, lists, nj or available_cores(), allow_pipes)
        for utterance, outcome in progress(outcomes, "transcribing", len(utterances)):
            if isinstance(outcome, UserError):
                log.warning(str(outcome))
                failed.append(utterance.id)
            else:
                yield utterance, outcome

    if chosen == "srt":
        _write_subtitles(finished(), out)
    else:
        lines = (*format_transcript(chosen, *pair) for pair in finished())
        _write(chain([csv_line(heading)] if chosen == "csv" else [], lines), out)
    if failed:
        raise UserError(f"{len(failed)} of {len(utterances)} could not be transcribed: {first_few(failed)}")


def export(experiment: Path, out: Annotated[Path, Option(help="A new folder.")]) -> None:
    """Copy an experiment's models into one folder, which works as --model on any machine."""
    ModelFolder(experiment).export(out)
    log.info(f"wrote {out}")


def _write_subtitles(finished: Iterable[tuple[Utterance, Transcript]], out: Path | None) -> None:
    words: dict[str, list] = defaultdict(list)
    for utterance, transcript in finished:
        words[utterance.recording] += words_in_recording(utterance, transcript)
    for name, spans in words.items():
        path = out / f"{name.replace('/', '_')}.srt" if out and _ending(out) != "srt" else out
        _write(srt_lines(spans), path)


def _ending(out: Path | None) -> str:
    return out.suffix[1:].lower() if out else ""


def _write(lines: Iterable[str], out: Path | None) -> None:
    if out:
        write_lines(out, lines)
    else:
        for line in lines:
            print(line, flush=True)
