"""Each stage's time and memory, on the usual amount of input and on ten times that.

    ./run.sh --config default --stop-stage 4 && python benchmarks/scale.py exp/default

The usual input is train-clean-5, 20 M words sampled from the experiment's n-gram, and 2,700 test entries
from the shortest third of test-clean. Audio entries are repeated under new ids. Stages 4, 6 and 7 train small
models on work that grows with the input. Stage 5 borrows the experiment's model, with a narrow beam. It needs
15 GB of disk, in exp/scale/.
"""

import argparse
import shutil
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numba
import numpy as np
import yaml
from commands import REHEAR, run

from rehear.formats.files import write_lines
from rehear.formats.tables import read_table, write_table
from rehear.ngram.files import open_ngram
from rehear.ngram.model import NgramModel, Trie, advance, start_state
from rehear.report.summary import markdown_table
from rehear.stages.artefacts import STAGES
from rehear.text.vocabulary import END, FIRST_WORD
from rehear.threads import available_cores

WORDS, LISTS, BLOCK = 20_000_000, 2_700, 1_000_000


@numba.njit
def own_shares(trie: Trie) -> np.ndarray:
    """A running sum of what each n-gram has beyond the part that its context hands down."""
    sums = np.zeros(len(trie.word) + 1)
    for context in range(len(trie.backoff)):
        for node in range(trie.first_child[context], trie.first_child[context + 1]):
            handed = np.exp(trie.backoff[context] + trie.log_prob[trie.suffix[node]]) if context else 0
            sums[node + 1] = sums[node] + max(np.exp(trie.log_prob[node]) - handed, 0)
    return sums


@numba.njit
def draw(trie: Trie, sums: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    words, state, done = np.empty(count, np.int32), start_state(trie), 0
    context = state
    while done < count:
        first, stop = trie.first_child[context], trie.first_child[context + 1]
        mark = sums[first] + random.random()
        if mark >= sums[stop]:
            context = trie.suffix[context]
            continue
        word = trie.word[first + np.searchsorted(sums[first + 1 : stop + 1], mark, side="right")]
        state = context = start_state(trie) if word == END else advance(trie, state, word)[1]
        words[done], done = word, done + 1
    return words


def sampled_lines(lm: NgramModel, words: int) -> Iterator[str]:
    sums, random = own_shares(lm.trie), np.random.default_rng(0)
    spelt = np.array(["", "", "\n", *(f"{word} " for word in lm.vocabulary.words[FIRST_WORD:])], object)
    while words > 0:
        ids = draw(lm.trie, sums, BLOCK, random)
        words -= np.count_nonzero(ids >= FIRST_WORD)
        yield from "".join(spelt[ids].tolist()).splitlines()


def repeat_entries(source: Path, ids: list[str], count: int, out: Path) -> None:
    copies = {f"{place // len(ids)}-{key}": key for place, key in enumerate(islice(cycle(ids), count))}
    for name in ("wav.scp", "text", "utt2spk"):
        table = read_table(source / name)
        write_table(out / name, {copy: table[key] for copy, key in copies.items()})


def prepare(experiment: Path, times: int, folder: Path) -> None:
    train, test = experiment / "data/train-clean-5", experiment / "data/test-clean"
    ids, frames = list(read_table(train / "text")), read_table(experiment / "feats/test-clean/utt2num_frames")
    repeat_entries(train, ids, times * len(ids), folder / "train")
    shortest = sorted(frames, key=lambda key: int(frames[key]))[: len(frames) // 3]
    repeat_entries(test, shortest, times * LISTS, folder / "test")
    repeat_entries(
        experiment / "data/dev-clean-2",
        list(read_table(experiment / "data/dev-clean-2/text")),
        100,
        folder / "dev",
    )
    write_lines(folder / "sampled.txt", sampled_lines(open_ngram(experiment / "lang"), times * WORDS))
    recipe = {"train": "train", "dev": "dev", "test": "test", "text": {"sampled": {"paths": "sampled.txt"}}}
    trained = {
        "am": {"epochs": 1, "channels": [4, 8], "width": 32, "layers": 1, "feed_forward": 64},
        "decode": {"beam": 200, "margin": 12, "nbest": 10},
        "nlm": {"epochs": 1, "epoch_words": times * 300_000, "cells": 128, "width": 64, "noise_words": 256},
        "fine_tune": {"epochs": 1, "readings": 1, "noise_words": 256},
    }
    for name, content in {
        "recipe": recipe,
        "trained": trained,
        "borrowed": trained | {"model": str(experiment)},
    }.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(content))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--nj", type=int, default=available_cores())
    options = parser.parse_args()
    stages, measured = [stage for stage in STAGES if stage not in (0, 8)], {}
    for times in (1, options.times):
        folder = Path(f"exp/scale/{times}").resolve()
        shutil.rmtree(folder, ignore_errors=True)
        prepare(options.experiment.resolve(), times, folder)
        command = [*REHEAR, "run", "--recipe", folder, "--workdir", folder, "--nj", options.nj]
        for stage in stages:
            only = ["--stage", stage, "--stop-stage", stage]
            if stage <= 4:
                measured[times, stage] = run(*command, "--config", folder / "trained.yaml", *only)
            else:
                if stage == 5:
                    run(*command, "--config", folder / "borrowed.yaml", "--stop-stage", 4)
                measured[times, stage] = run(*command, "--config", folder / "borrowed.yaml", *only)
            print(f"× {times}, stage {stage}: {measured[times, stage]}", flush=True)
        shutil.rmtree(folder)
    rows = [
        [
            "stage",
            "seconds",
            f"seconds, × {options.times}",
            "time per unit",
            "peak GB",
            f"peak GB, × {options.times}",
        ]
    ]
    for stage in stages:
        (usual, little), (long, much) = measured[1, stage], measured[options.times, stage]
        figures = (
            f"{usual:.0f}",
            f"{long:.0f}",
            f"{long / usual / options.times:.2f}",
            f"{little:.1f}",
            f"{much:.1f}",
        )
        rows.append([f"{stage} {STAGES[stage]}", *figures])
    print(*markdown_table(rows), sep="\n")


if __name__ == "__main__":
    main()
