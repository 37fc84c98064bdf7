"""Folders in Hugging Face's layout."""

from pathlib import Path


def is_pretrained(folder: Path) -> bool:
    return (folder / "config.json").is_file()
