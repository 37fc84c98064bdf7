"""What Kaldi's utils/ do to data dirs."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from rehear.errors import UserError, first_few
from rehear.formats.datadir import Utterance, load_data_dir, save_data_dir
from rehear.formats.tables import read_table, write_table

_BY_UTTERANCE = ("utt2dur", "utt2num_frames", "feats.scp")  # beside those that decide which ids stay


def fix_data_dir(folder: Path) -> tuple[int, int, Path]:
    """Sort the tables, and keep the utterances that all of them have.

    Returns how many are kept, how many there were, and the folder that holds the files as they were.
    """
    names = ("wav.scp", "segments", "text", "utt2spk", *_BY_UTTERANCE)
    tables = {name: read_table(folder / name, repeats=True) for name in names if (folder / name).exists()}
    if "wav.scp" not in tables:
        raise UserError(f"{folder}: not a Kaldi data dir, since it has no wav.scp")
    recordings = tables["wav.scp"]
    recording_of = {key: (row.split() or [""])[0] for key, row in tables.get("segments", {}).items()}
    recording_of = recording_of if "segments" in tables else {key: key for key in recordings}
    companions = [tables[name].keys() for name in ("text", "utt2spk") if name in tables]
    kept = {key for key, each in recording_of.items() if recordings.get(each)}.intersection(*companions)
    if not kept:
        raise UserError(
            f"{folder}: no utterance is in all of its tables, so nothing was changed; compare their ids"
        )

    backup = next(path for number in count(1) if not (path := folder / ".backup" / str(number)).exists())
    backup.mkdir(parents=True)
    for name in [*tables, "spk2utt"]:
        if (folder / name).exists():
            shutil.copyfile(folder / name, backup / name)
    for name, table in tables.items():
        wanted = {recording_of[key] for key in kept} if name == "wav.scp" else kept
        write_table(folder / name, {key: row for key, row in table.items() if key in wanted})
    if "utt2spk" in tables:
        spoken = defaultdict(list)
        for key in sorted(kept):
            spoken[tables["utt2spk"][key] or key].append(key)
        write_table(folder / "spk2utt", {speaker: " ".join(keys) for speaker, keys in spoken.items()})
    return len(kept), len(set(recording_of).union(*companions)), backup


def combine_data_dirs(sources: Sequence[Path], out: Path) -> list[Utterance]:
    utterances = list(dict.fromkeys(*load_data_dir(source) for source in sources))
    if twice := [key for key, times in Counter(each.id for each in utterances).items() if times > 1]:
        raise UserError(
            f"different utterances share the id(s) {first_few(twice)}; rename them in one data dir"
        )
    if len({each.text is None for each in utterances}) > 1:
        raise UserError("some of the data dirs have no 'text', so the others' would be lost; add it")
    save_new_data_dir(out, utterances, sources)
    return utterances


def save_new_data_dir(out: Path, utterances: Sequence[Utterance], sources: Sequence[Path]) -> None:
    if out.exists() and any(out.iterdir()):
        raise UserError(f"{out}: it is not empty; choose another folder")
    known = {
        key: row
        for each in sources
        if (each / "utt2dur").exists()
        for key, row in read_table(each / "utt2dur").items()
    }
    save_data_dir(out, utterances, {})
    if all(each.id in known for each in utterances):
        write_table(out / "utt2dur", {each.id: known[each.id] for each in utterances})
