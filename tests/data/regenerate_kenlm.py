"""Has KenLM remake the files here that the tests take as independent truth.

Needs lmplz on the PATH and `pip install kenlm`; see docs/development.md.
"""

import gzip
import json
import subprocess
from pathlib import Path

import kenlm
import numpy as np

HERE = Path(__file__).resolve().parent
random = np.random.default_rng(0)


def sentence(words: int) -> str:
    ranks = random.zipf(1.4, random.integers(1, 9)) % words
    return " ".join(chr(65 + rank % 26) + chr(65 + rank // 26) for rank in ranks)


def with_holes(arpa: str) -> str:
    """As SRILM's pruning leaves a model: trigrams whose last two words are no bigram. Nor is there <unk>."""
    head, *sections, end = [part.splitlines() for part in arpa.split("\n\n")]
    contexts = {tuple(line.split()[1:3]) for line in sections[2][1:]}
    sections[0] = [line for line in sections[0] if "<unk>" not in line]
    sections[1][1:] = [
        line for line in sections[1][1:] if tuple(line.split()[1:3]) in contexts or random.random() < 0.7
    ]
    head[1:] = [f"ngram {length}={len(lines) - 1}" for length, lines in enumerate(sections, 1)]
    return "\n\n".join(map("\n".join, [head, *sections, end])) + "\n"


train = [sentence(300) for _ in range(600)]
text, test = "\n".join([*train, ""]), [*train[:10], *(sentence(400) for _ in range(40))]
(HERE / "lm_text.txt").write_text(text)
models = {
    name: subprocess.run(
        ["lmplz", "-S", "50M", *flags], input=text, capture_output=True, text=True, check=True
    ).stdout
    for name, flags in {"plain": ["-o", "3"], "pruned": ["-o", "4", "--prune", "0", "0", "1"]}.items()
}
scores = {}
for name, arpa in (models | {"holes": with_holes(models["plain"])}).items():
    (path := HERE / f"kenlm_{name}.arpa.gz").write_bytes(gzip.compress(arpa.encode(), mtime=0))
    (plain := path.with_suffix("")).write_text(arpa)
    model = kenlm.Model(str(plain))
    plain.unlink()
    scores[name] = [round(score, 5) for line in test for score, _, _ in model.full_scores(line)]
(HERE / "kenlm_scores.json").write_text(json.dumps({"sentences": test, "log10": scores}) + "\n")
