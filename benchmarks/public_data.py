"""Public files that only the benchmarks read. They are fetched into downloads/ when first needed."""

import csv
from pathlib import Path

import pooch

from rehear.formats.files import read_lines
from rehear.stages.fingerprints import find_files

DOWNLOADS = Path("downloads")


def fetch(name: str) -> Path:
    if found := find_files(DOWNLOADS, name):
        return found[0]
    rows = csv.reader(read_lines(Path(__file__).with_name("downloads.tsv")), delimiter="\t")
    _, checksum, url = next(row for row in rows if row[0] == name)
    return Path(pooch.retrieve(url, checksum, Path(name).name, (DOWNLOADS / name).parent))
