"""The comparison of Raju et al.: six ways to train one neural LM on several corpora.

    ./run.sh --config default --stop-stage 5
    python benchmarks/nlm_corpora.py exp/default

It runs on Mini LibriSpeech, with the WER of the experiment's 10-best lists after rescoring, and on SLURP. All
rows of a table share the vocabulary, the model and the budget of words. A row that reads its text often gets
dropout, and every row keeps its best epoch on dev. The fine-tuned rows go on from the models of two other
rows, which leave them a part of their budget. Models are kept in exp/nlm_corpora/.
"""

import argparse
import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from public_data import fetch

from rehear.config.schema import FineTuneConfig, NeuralLmConfig, Normalisation
from rehear.formats.files import read_json, read_lines
from rehear.formats.nbest import read_nbest
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import pair_up, score_pairs
from rehear.ngram.mixing import relevance_weights
from rehear.nlm.budget import Plan, fine_tuning_words, train_for
from rehear.nlm.corpora import Corpus
from rehear.nlm.training import Texts
from rehear.progress import log_to_stderr
from rehear.report.summary import markdown_table
from rehear.rescore.choice import SPLICE, tune_second_pass
from rehear.rescore.language_models import Neural
from rehear.rescore.rescorer import Rescorer
from rehear.text.corpora import normalise_sentences
from rehear.text.leaks import HeldOutText
from rehear.text.vocabulary import build_vocabulary, perplexity
from rehear.threads import available_cores
from rehear.training.devices import prepare_device

STARTS = {"fine-tuning": "out-of-domain only", "mixing plus fine-tuning": "mixing"}


@dataclass(frozen=True)
class Task:
    corpora: Mapping[str, list[str]]
    in_domain: tuple[str, ...]
    dev: list[str]
    test: list[str]
    fine_tuning: FineTuneConfig  # chosen on dev


def librispeech(data: Path) -> Task:
    corpora = {path.stem: read_lines(path) for path in sorted(data.glob("text/*.txt"))}
    dev, test = (list(read_table(data / name / "text").values()) for name in ("dev-clean-2", "test-clean"))
    return Task(
        corpora,
        ("transcripts", "libritts"),
        dev,
        test,
        FineTuneConfig(epochs=1, readings=1, lr=2e-4, noise_words=512),
    )


def slurp(data: Path) -> Task:
    def clean(lines: Iterator[str] | list[str]) -> list[str]:
        return list(normalise_sentences(lines, Normalisation()))

    dev, test = (
        clean(json.loads(line)["sentence"] for line in read_lines(fetch(f"text/slurp/{name}.jsonl")))
        for name in ("devel", "test")
    )
    clinc = (text for part in read_json(fetch("text/clinc/data_full.json")).values() for text, _ in part)
    held_out, whole = (
        HeldOutText(dev + test),
        {*dev, *test},
    )  # requests are short, so whole ones are kept out too
    corpora = {
        name: [
            line
            for line in dict.fromkeys(clean(lines))
            if line not in whole and not held_out.leaks_into(line)
        ]
        for name, lines in {"slurp": read_lines(fetch("text/slurp/lm.txt")), "clinc": clinc}.items()
    }
    fine_tuning = FineTuneConfig(
        epochs=2, readings=6, lr=4e-3, embedding_lr=0.1, dropout=0.3, noise_words=2048
    )
    return Task(corpora | {"books": read_lines(data / "text/books.txt")}, ("slurp",), dev, test, fine_tuning)


def plans(task: Task, texts: Texts, cells: int) -> dict[str, Plan]:
    sizes = {name: float(len(corpus)) for name, corpus in texts.corpora.items()}
    tokens = {name: corpus.tokens for name, corpus in texts.corpora.items()}
    relevance = relevance_weights(tokens, texts.vocabulary, texts.vocabulary.encode_corpus(task.dev))
    inside, outside = (
        {k: v for k, v in sizes.items() if (k in task.in_domain) == want} for want in (True, False)
    )

    def plan(weights: dict[str, float] | None, fine_tuned: bool = False) -> Plan:
        noise = task.fine_tuning.noise_words if weights == inside else 512  # no edge for the fine-tuned rows
        sizes = {"cells": cells, "width": cells // 2, "noise_words": noise}
        mix = NeuralLmConfig(weights=weights, epochs=4, readings=20, **sizes)  # more readings only overfit
        return Plan(
            mix,
            task.fine_tuning,
            relevance,
            task.in_domain if fine_tuned else (),
        )

    return {
        "in-domain only": plan(inside),
        "out-of-domain only": plan(outside),
        "concatenation": plan(sizes),
        "mixing": plan(None),
        "fine-tuning": plan(outside, fine_tuned=True),
        "mixing plus fine-tuning": plan(None, fine_tuned=True),
    }


def rescored_wer(lm: Neural, experiment: Path) -> float:
    rescorer, scored, references = Rescorer([lm]), [], []
    for name in ("dev-clean-2", "test-clean"):
        lists = read_nbest(experiment / "decode" / name / "nbest.jsonl")
        scored.append(
            [rescorer.add_scores(each.model_copy(update={"hyps": each.hyps[:10]})) for each in lists]
        )
        references.append(read_table(experiment / "data" / name / "text"))
    rescorer.weights = tune_second_pass(scored[0], references[0], rescorer.names, {SPLICE: 0})
    return score_pairs(
        *pair_up(references[1], {each.id: rescorer.rank(each).best_text for each in scored[1]})
    ).wer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--words", type=int, default=3_000_000, help="the budget of each row")
    parser.add_argument("--cells", type=int, default=128, help="the model's size; its width is half of that")
    parser.add_argument(
        "--tasks", nargs="+", default=["librispeech", "slurp"], choices=["librispeech", "slurp"]
    )
    parser.add_argument("--nj", type=int, default=available_cores())
    options = parser.parse_args()
    log_to_stderr()
    device = prepare_device("auto", options.nj)
    for name in options.tasks:
        task = {"librispeech": librispeech, "slurp": slurp}[name](options.experiment / "data")
        vocabulary, tokens, _ = build_vocabulary(task.corpora, NeuralLmConfig().vocabulary)
        texts = Texts(vocabulary, {key: Corpus(ids) for key, ids in tokens.items()}, task.dev[::3])
        rows = [[name, "dev perplexity", "test perplexity", *["test WER"] * (name == "librispeech")]]
        ways = plans(task, texts, options.cells)
        models = Path(f"exp/nlm_corpora/{name}-{options.cells}-{options.words}")
        late = fine_tuning_words(options.words, texts, ways["fine-tuning"])
        for label, plan in ways.items():
            if not ((folder := models / label) / "int8.safetensors").exists():
                if label in STARTS:
                    shutil.copytree(models / STARTS[label], folder / "mix", dirs_exist_ok=True)
                train_for(options.words - late * (label in STARTS.values()), texts, plan, device, folder)
            lm = Neural(folder, jobs=options.nj)
            corpora = map(vocabulary.encode_corpus, (task.dev, task.test))
            rows.append([label, *(f"{perplexity(lm.log_probs(each), each):.1f}" for each in corpora)])
            if name == "librispeech":
                rows[-1].append(f"{rescored_wer(lm, options.experiment):.2f}")
        print(*markdown_table(rows), sep="\n")
        alone, _, joined, *_, best = np.array([row[2] for row in rows[1:]], float)
        print(
            f"\n{1 - best / min(alone, joined):.1%} below the better of in-domain only and concatenation\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
