"""Speed of the neural LM at 60,000 words, on one core: scoring n-best lists, and training.

    python benchmarks/nlm_speed.py exp/default ESPNET_DECODE_FOLDER

Scoring takes an untrained model of full size (2 layers of 1,024 cells, projected to 512), one list at a time,
from text to scores. Training takes the default size.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from rehear.config.schema import NeuralLmConfig, Normalisation
from rehear.formats.foreign_nbest import open_nbest
from rehear.formats.nbest import Hypothesis
from rehear.nlm.corpora import PADDING, Corpus, Mix, pad
from rehear.nlm.lstmp import NeuralLm, save_neural_lm
from rehear.nlm.quantise import PRECISIONS
from rehear.nlm.task import NextWordTask, start_from_unigram
from rehear.nlm.training import Texts, new_model
from rehear.report.summary import markdown_table
from rehear.rescore.language_models import Neural
from rehear.rescore.scorer import Scorer
from rehear.stages.vocabulary import load_corpora, load_vocabulary
from rehear.subsets import spread_evenly
from rehear.training.devices import prepare_device
from rehear.training.loop import seconds_per_step

Score = Callable[[Sequence[Hypothesis]], object]


def padded_torch_batch(model: NeuralLm) -> Score:
    shape = model.shape
    lstm = torch.nn.LSTM(shape.width, shape.cells, shape.layers, proj_size=shape.width)

    @torch.inference_mode()
    def score(hypotheses: Sequence[Hypothesis]) -> list[float]:
        sentences = [model.vocabulary.encode_corpus([each.text]) for each in hypotheses]
        inputs, targets = map(torch.from_numpy, pad(sentences, len(model.vocabulary), backward=False))
        log_probs = (lstm(model.embedding[inputs])[0] @ model.embedding.T).log_softmax(dim=-1)
        return (
            (log_probs.gather(2, targets.clamp(min=0)[..., None])[..., 0] * (targets != PADDING))
            .sum(0)
            .tolist()
        )

    return score


def milliseconds(score: Score, lists: Sequence[Sequence[Hypothesis]]) -> np.ndarray:
    """P50, P90 and P99."""
    times = []
    for hypotheses in [lists[0], *lists]:
        started = time.perf_counter()
        score(hypotheses)
        times.append(1000 * (time.perf_counter() - started))
    return np.percentile(times[1:], [50, 90, 99])


def words_per_second(texts: Texts, loss: str) -> float:
    settings = NeuralLmConfig(loss=loss, epoch_words=100_000)
    model, mix = new_model(texts, settings), Mix(texts.corpora, {"books": 1}, 0)
    start_from_unigram(model, mix)
    return settings.batch_words / seconds_per_step(
        NextWordTask(model, settings, mix, mix.corpora["books"]), settings, 4
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("nbest", type=Path)
    parser.add_argument("--lists", type=int, default=80, help="how many to time, evenly spread")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "LSTM with projections")
    prepare_device("cpu", threads=1)
    folder = options.experiment / "lang/vocabulary"
    texts = Texts(load_vocabulary(folder), {"books": Corpus(load_corpora(folder)["books"])}, [])
    lists = spread_evenly([nbest.hyps for nbest in open_nbest(options.nbest)], options.lists)

    model = new_model(texts, NeuralLmConfig(layers=2, cells=1024, width=512))
    times = {"torch.nn.LSTM, fp32, softmax": milliseconds(padded_torch_batch(model), lists)}
    with tempfile.TemporaryDirectory() as scratch:
        save_neural_lm(Path(scratch), model)
        for precision, softmax in [("int8", True), *((each, False) for each in PRECISIONS)]:
            scorer = Scorer(Neural(Path(scratch), precision, softmax), Normalisation())
            times[f"rehear, {precision}{', softmax' * softmax}"] = milliseconds(scorer.score, lists)
    slowest = next(iter(times.values()))[0]
    rows = [
        [name, *(f"{each:.1f}" for each in row), f"{slowest / row[0]:.0f}"] for name, row in times.items()
    ]
    print(*markdown_table([["ms per list", "P50", "P90", "P99", "speed-up at P50"], *rows]), sep="\n")

    nce, softmax = (words_per_second(texts, loss) for loss in ("nce", "softmax"))
    print(f"\ntraining, words a second: NCE {nce:,.0f}, softmax {softmax:,.0f}; {nce / softmax:.1f} times")


if __name__ == "__main__":
    main()
