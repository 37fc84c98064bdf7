"""From normalised text to a 4-gram that is ready for decoding, in rehear and in KenLM.

    ./run.sh --config default --stop-stage 1
    python benchmarks/ngram.py exp/default

Both sides are timed as whole commands, on every core, after a small run to warm them up.
Needs KenLM's module, and lmplz and build_binary on the PATH; see docs/development.md.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import kenlm
import numpy as np
from commands import REHEAR, run

from rehear.formats.files import read_lines, write_lines
from rehear.formats.tables import read_table
from rehear.ngram.files import open_ngram
from rehear.ngram.model import score_corpus
from rehear.report.summary import markdown_table


def build_all(text: Path, folder: Path) -> dict[str, tuple[float, float]]:
    ours, arpa = folder / "our.ngram", folder / "ken.arpa"
    return {
        "lmplz -o 4 -S 4G": run(
            "lmplz", "-o", 4, "-S", "4G", "--discount_fallback", "--text", text, "--arpa", arpa
        ),
        "build_binary": run("build_binary", arpa, folder / "ken.binary"),
        "rehear ngram": run(*REHEAR, "ngram", text, "--order", 4, "--out", ours),
        "rehear, to ARPA": run(*REHEAR, "ngram", ours, "--out", folder / "our.arpa"),
        "rehear, from KenLM's ARPA": run(*REHEAR, "ngram", arpa, "--out", folder / "ken.ngram"),
    }


def kenlm_scores(path: Path, sentences: list[str]) -> tuple[np.ndarray, np.ndarray]:
    model = kenlm.Model(str(path))
    scores, _, unknown = np.array([each for line in sentences for each in model.full_scores(line)]).T
    return scores * np.log(10), unknown == 0


def our_scores(path: Path, sentences: list[str]) -> np.ndarray:
    model = open_ngram(path)
    return score_corpus(model.trie, model.vocabulary.encode_corpus(sentences))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    data = parser.parse_args().experiment / "data"
    dev = list(read_table(data / "dev-clean-2/text").values())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build_all(data / "text/transcripts.txt", folder)
        costs = build_all(data / "text/books.txt", folder)
        rows = [[step, f"{seconds:.1f}", f"{memory:.1f}"] for step, (seconds, memory) in costs.items()]
        print(*markdown_table([["step", "seconds", "peak GB"], *rows]), sep="\n")
        lmplz, binary, ours, *_ = (seconds for seconds, _ in costs.values())
        print(f"speed-up: {(lmplz + binary) / ours:.1f}")

        write_lines(folder / "dev.txt", dev)
        write_lines(folder / "one.txt", read_lines(folder / "dev.txt")[:1])
        reply = subprocess.check_output(
            [*REHEAR, "perplexity", folder / "our.ngram", folder / "dev.txt", "--json"]
        )
        theirs, known = kenlm_scores(folder / "ken.binary", dev)
        print(f"dev perplexity: KenLM {np.exp(-theirs[known].mean()):.3f}, ", end="")
        print(f"rehear {json.loads(reply)['perplexity']:.3f}")
        on_ours = kenlm_scores(folder / "our.arpa", dev)[0] - our_scores(folder / "our.ngram", dev)
        on_theirs = theirs - our_scores(folder / "ken.ngram", dev)
        print(f"largest difference in a word's score: on our ARPA {np.abs(on_ours).max():.1e}, ", end="")
        print(f"on KenLM's {np.abs(on_theirs).max():.1e}")
        seconds, _ = run(*REHEAR, "perplexity", folder / "our.ngram", folder / "one.txt")
        print(f"rehear perplexity, one sentence: {seconds:.2f} s")


if __name__ == "__main__":
    main()
