"""Commands on Kaldi data dirs. The scripts in utils/ give them Kaldi's names."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from rehear.cli.options import AllowPipes
from rehear.errors import UserError, first_few
lazy from rehear.formats.audio import group_by_recording, measure_utterances
lazy from rehear.formats.datadir import load_data_dir
lazy from rehear.formats.datadir_tools import combine_data_dirs, fix_data_dir, save_new_data_dir
lazy from rehear.formats.files import read_lines
lazy from rehear.subsets import spread_evenly

app = Typer(help="Check, repair, cut and join Kaldi data dirs.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def validate(data_dir: Path, allow_pipes: AllowPipes = False) -> None:
    """Check that the tables agree and that every recording opens."""
    utterances, seconds, faults = load_data_dir(data_dir), 0.0, []
    for group in group_by_recording(utterances):
        try:
            seconds += sum(measure_utterances(group, allow_pipes).values())
        except UserError as error:
            faults.append(str(error))
    if faults:
        raise UserError("\n".join([f"{data_dir}: {len(faults)} recording(s) are faulty", *faults[:20]]))
    speakers = len({utterance.speaker for utterance in utterances})
    print(f"{data_dir}: {len(utterances)} utterances, {speakers} speakers, {seconds / 3600:.2f} hours")


@app.command()
def fix(data_dir: Path) -> None:
    """Sort the tables, and drop the utterances that some of them lack. The old files go to .backup/."""
    print("kept {} of {} utterances; the old files are in {}".format(*fix_data_dir(data_dir)))


@app.command()
def subset(
    data_dir: Path,
    rest: Annotated[list[str], Argument(metavar="[COUNT] OUT_DIR")],
    first: Annotated[
        bool, Option("--first", help="Take the first COUNT, in place of an even spread.")
    ] = False,
    utt_list: Annotated[Path | None, Option(help="Take the utterances that begin this file's lines.")] = None,
    spk_list: Annotated[Path | None, Option(help="Take those of these speakers.")] = None,
) -> None:
    """Copy some of the utterances to a new data dir."""
    *count, out = rest
    if not (count or utt_list or spk_list) or (count and not (len(count) == 1 and count[0].isdecimal())):
        raise UserError("give DATA_DIR COUNT OUT_DIR; or DATA_DIR OUT_DIR, with --utt-list or --spk-list")
    chosen = load_data_dir(data_dir)
    for path, field in [(utt_list, "id"), (spk_list, "speaker")]:
        if path:
            wanted = {line.split()[0] for line in read_lines(path)}
            chosen = [each for each in chosen if getattr(each, field) in wanted]
            if absent := sorted(wanted - {getattr(each, field) for each in chosen}):
                raise UserError(f"{path}: {data_dir} lacks {len(absent)} of these: {first_few(absent)}")
    size = int(count[0]) if count else len(chosen)
    if not 0 < size <= len(chosen):
        raise UserError(f"{data_dir}: cannot take {size} of {len(chosen)} utterances")
    save_new_data_dir(Path(out), chosen[:size] if first else spread_evenly(chosen, size), [data_dir])
    print(f"{out}: {size} utterances")


@app.command()
def combine(out_dir: Path, data_dirs: list[Path]) -> None:
    """Join data dirs into a new one."""
    print(f"{out_dir}: {len(combine_data_dirs(data_dirs, out_dir))} utterances")
