"""Kaldi tables: an id, white space, and the rest of the line."""

from collections.abc import Mapping
from pathlib import Path

from rehear.errors import UserError
from rehear.formats.files import numbered_lines, write_lines


def read_table(path: Path, repeats: bool = False) -> dict[str, str]:
    """The table, sorted by id. With `repeats`, the very same line may come twice."""
    table: dict[str, str] = {}
    for number, line in numbered_lines(path):
        key, *rest = line.split(maxsplit=1)
        if key in table and not (repeats and table[key] == "".join(rest)):
            raise UserError(f"{path}:{number}: the id '{key}' appears twice; remove or rename one")
        table[key] = rest[0] if rest else ""
    return dict(sorted(table.items()))


def write_table(path: Path, table: Mapping[str, str]) -> None:
    write_lines(path, (f"{key} {value}".rstrip() for key, value in sorted(table.items())))
