"""Audio files and folders of them as utterances, with the transcripts that lie beside them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from rehear.errors import UserError, first_few
from rehear.formats.datadir import Utterance, load_data_dir
from rehear.formats.files import files_under, read_lines
from rehear.formats.tables import read_table

# libsndfile cannot read the last few. They are listed so that they are reported, and not passed over.
_AUDIO = {
    ".wav",
    ".flac",
    ".opus",
    ".ogg",
    ".oga",
    ".mp3",
    ".aif",
    ".aiff",
    ".au",
    ".caf",
    ".sph",
    ".m4a",
    ".aac",
    ".wma",
}


def find_utterances(paths: Iterable[Path]) -> list[Utterance]:
    """From any mix of files, folders and data dirs."""
    listed: list[Utterance] = []
    files: list[Path] = []
    for path in dict.fromkeys(paths):
        if (path / "wav.scp").exists():
            listed += load_data_dir(path)
        else:
            files += _audio_files(path) if path.is_dir() else [path]
    taken = Counter(utterance.id for utterance in listed)
    if twice := [key for key, count in taken.items() if count > 1]:
        raise UserError(f"the data dirs share the id(s) {first_few(twice)}; transcribe them one at a time")
    return listed + _name(list(dict.fromkeys(files)), set(taken))


def load_transcribed(folder: Path) -> list[Utterance]:
    """A data dir; or audio files, each with a .txt or .lab beside it, or a line in its folder's table."""
    if (folder / "wav.scp").exists():
        return load_data_dir(folder)
    files, table_in = _audio_files(folder), cache(_read_tables)
    utterances, missing = [], []
    for path, utterance in zip(files, _name(files, set()), strict=True):
        beside = [each for end in (".txt", ".lab") for each in (path.with_suffix(end), Path(f"{path}{end}"))]
        text: str | None
        if own := next(filter(Path.is_file, beside), None):
            text = " ".join(read_lines(own))
        elif (text := table_in(path.parent).get(path.stem, table_in(path.parent).get(path.name))) is None:
            missing.append(path.name)
        speaker = _plain(path.relative_to(folder).parts[0]) if path.parent != folder else utterance.id
        utterances.append(replace(utterance, text=text, speaker=speaker))
    if missing:
        raise UserError(
            f"{folder}: {len(missing)} audio file(s) have no transcript ({first_few(missing)}); "
            "put each one's words in a .txt file of the same name"
        )
    return sorted(utterances, key=lambda utterance: utterance.id)


def _audio_files(folder: Path) -> list[Path]:
    if not (found := [path for path in files_under(folder) if path.suffix.lower() in _AUDIO]):
        raise UserError(f"{folder}: it holds neither a wav.scp nor any audio files")
    return found


def _read_tables(folder: Path) -> dict[str, str]:
    paths = filter(Path.is_file, [folder / "text", *sorted(folder.glob("*.trans.txt"))])
    return {key: text for path in paths for key, text in read_table(path).items()}


def _name(files: Sequence[Path], taken: set[str]) -> list[Utterance]:
    """An id is the file's stem. Where stems clash, it takes in the folder, the suffix, or a number."""
    forms = [
        [_plain(form) for form in (p.stem, f"{p.parent.name}-{p.stem}", p.name, f"{p.parent.name}-{p.name}")]
        for p in files
    ]
    counts = [Counter(column) for column in zip(*forms, strict=True)]
    utterances = []
    for path, own in zip(files, forms, strict=True):
        key = name = next((form for form, seen in zip(own, counts, strict=True) if seen[form] == 1), own[-1])
        number = 1
        while key in taken:
            key = f"{name}-{(number := number + 1)}"
        taken.add(key)
        utterances.append(Utterance(key, str(path.absolute()), speaker=key))
    return utterances


def _plain(name: str) -> str:
    return re.sub(r"[\s\ud800-\udfff]+", "_", name)
