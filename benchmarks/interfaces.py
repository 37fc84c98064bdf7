"""Every command and API call, on a small input and a large one, start-up included.

    ./run.sh --config default && python benchmarks/interfaces.py exp/default

The small input is one utterance of test-clean, and the large one is all of it. Transcribing long audio
has a benchmark of its own, and `rehear nlm` takes the time that it is given.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from commands import REHEAR, run

from rehear.formats.datadir import load_data_dir, save_data_dir
from rehear.formats.files import read_lines, write_lines
from rehear.report.summary import markdown_table

RECOGNIZE = "import sys, rehear; rehear.Recognizer(sys.argv[1]).transcribe(sys.argv[2])"
RESCORE = """import sys, rehear
rescorer = rehear.Rescorer.load(sys.argv[1])
for line in open(sys.argv[2]): rescorer.rescore(rehear.Nbest.model_validate_json(line))"""


def commands(experiment: Path, folder: Path, size: int | None) -> Iterator[tuple[str, list]]:
    utterances = load_data_dir(experiment / "data/test-clean")[:size]
    data, text, lists, out = (folder / name for name in ("data", "lines", "nbest.jsonl", "out"))
    save_data_dir(data, utterances, {})
    write_lines(text, (each.text for each in utterances))
    write_lines(lists, read_lines(experiment / "decode/test-clean/nbest.jsonl")[:size])
    first, nlm = utterances[0], experiment / "nlm_tuned"
    lines = {
        "data validate": ["data", "validate", data],
        "features": ["features", data, folder / "feats"],
        "ngram": ["ngram", text, "--out", folder / "lm"],
        "perplexity, n-gram": ["perplexity", experiment / "lang", text],
        "perplexity, neural": ["perplexity", nlm, text],
        "rescore, lists of 100": ["rescore", lists, "--lm", nlm, "--out", out],
        "score": ["score", data / "text", out],
    }
    if size:
        lines |= {
            "transcribe": ["transcribe", "--model", experiment, first.audio],
            "align": ["align", "--model", experiment, first.audio, first.text, "--out", folder],
            "compare": ["compare", experiment, experiment],
        }
    yield from ((f"`rehear` {label}", [*REHEAR, *line]) for label, line in lines.items())
    yield "`Rescorer`", [sys.executable, "-c", RESCORE, nlm, lists]
    if size:
        yield "`Recognizer`", [sys.executable, "-c", RECOGNIZE, experiment, first.audio]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    experiment, seconds = parser.parse_args().experiment, {}
    for size, runs in [(1, 2), (None, 1)]:  # the very first run may compile kernels
        with tempfile.TemporaryDirectory() as folder:
            for label, command in commands(experiment, Path(folder), size):
                seconds.setdefault(label, []).append(f"{min(run(*command)[0] for _ in range(runs)):.1f}")
    rows = [[label, *times, ""][:3] for label, times in seconds.items()]
    print(*markdown_table([["seconds", "one utterance", "test-clean"], *rows]), sep="\n")


if __name__ == "__main__":
    main()
