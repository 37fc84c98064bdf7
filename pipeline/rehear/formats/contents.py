"""The files of a finished artefact's folder."""

from pathlib import Path

DONE, SETTINGS, LOG, ATTEMPT, CHECKPOINT = (
    "done.json",
    "settings.json",
    "log",
    "attempt.json",
    "checkpoint.safetensors",
)
# Files that say how or where a folder was made, and so are no part of its contents.
_BOOKKEEPING = (
    DONE,
    SETTINGS,
    LOG,
    ATTEMPT,
    CHECKPOINT,
    "*.scp",
    "history.json",
    "*.png",
    "result.txt",
    "latency.json",
    ".*",
    "*~",
)


def content_files(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.iterdir())
        if path.is_file() and (path.name == "wav.scp" or not any(map(path.match, _BOOKKEEPING)))
    ]
