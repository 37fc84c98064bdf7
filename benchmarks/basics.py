"""Features beside Kaldi's compute-fbank-feats, and scoring beside sclite, on one core.

    ./run.sh --config default --stop-stage 5 && python benchmarks/basics.py exp/default

Each side goes from files to its output. Ours is timed as a whole command, and again warm, in this process.
Needs compute-fbank-feats and Debian's sctk on the PATH.
"""

import argparse
import io
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import soundfile
from commands import REHEAR, run

from rehear.cli.main import app
from rehear.formats.ark import open_archive, read_ark
from rehear.formats.audio import SAMPLE_RATE, read_utterances
from rehear.formats.datadir import load_data_dir
from rehear.formats.files import write_lines
from rehear.formats.tables import read_table, write_table
from rehear.report.summary import markdown_table


def row(label: str, theirs: list, ours: list) -> list[str]:
    def warm() -> float:
        started = time.perf_counter()
        with redirect_stdout(io.StringIO()):
            app(list(map(str, ours)), standalone_mode=False)
        return time.perf_counter() - started

    peer, cold = (min(run(*command)[0] for _ in range(2)) for command in (theirs, [*REHEAR, *ours]))
    hot = min(warm(), warm())
    return [label, f"{peer:.2f}", f"{cold:.2f}", f"{hot:.2f}", f"{peer / hot:.1f}"]


def features(experiment: Path, folder: Path) -> list[str]:
    files = {}
    for utterance in load_data_dir(experiment / "data/dev-clean-2"):
        files[utterance.id] = str(folder / f"{utterance.id}.wav")
        soundfile.write(files[utterance.id], next(read_utterances([utterance])), SAMPLE_RATE)
    write_table(folder / "wav.scp", files)
    kaldi = [
        "compute-fbank-feats",
        "--dither=0",
        "--num-mel-bins=80",
        f"scp:{folder}/wav.scp",
        f"ark:{folder}/kaldi.ark",
    ]
    times = row("fbank of dev-clean-2, as WAV", kaldi, ["features", folder, folder / "ours", "--nj", 1])
    ours = open_archive(folder / "ours", "feats")
    gaps = [np.abs(ours[key] - matrix).mean() for key, matrix in read_ark(folder / "kaldi.ark")]
    print(f"the features differ by {np.mean(gaps):.1e} on average")
    return times


def scoring(experiment: Path, folder: Path, copies: int) -> list[str]:
    for side, source in [("ref", "data"), ("hyp", "decode")]:
        texts = read_table(experiment / source / "test-clean/text")
        table = {f"{key}-{copy}": text for copy in range(copies) for key, text in texts.items()}
        write_table(folder / side, table)
        write_lines(folder / f"{side}.trn", (f"{text} ({key})" for key, text in table.items()))
    sclite = [
        "sctk",
        "sclite",
        "-r",
        folder / "ref.trn",
        "trn",
        "-h",
        folder / "hyp.trn",
        "trn",
        "-i",
        "rm",
        "-o",
        "sum",
        "stdout",
    ]
    return row(f"scoring {len(table):,} utterances", sclite, ["score", folder / "ref", folder / "hyp"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    experiment = parser.parse_args().experiment
    with tempfile.TemporaryDirectory() as name:
        rows = [
            features(experiment, Path(name)),
            *(scoring(experiment, Path(name), copies) for copies in (1, 10)),
        ]
    print(
        *markdown_table([["seconds", "peer", "rehear, command", "rehear, warm", "speed-up, warm"], *rows]),
        sep="\n",
    )


if __name__ == "__main__":
    main()
