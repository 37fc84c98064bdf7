import numpy as np
import pytest
import torch

from rehear.config.schema import FineTuneConfig, LstmpShape, NeuralLmConfig
from rehear.errors import UserError
from rehear.formats.files import read_json
from rehear.nlm.corpora import Corpus, Mix, cap_weights
from rehear.nlm.evaluation import evaluate
from rehear.nlm.lstmp import LstmpLayer, NeuralLm, load_neural_lm, save_neural_lm
from rehear.nlm.task import NextWordTask, start_from_unigram
from rehear.nlm.training import Texts, fine_tune
from rehear.nlm.traits import Traits
from rehear.rescore.language_models import Neural
from rehear.text.vocabulary import build_vocabulary
from rehear.training import loop

# The last word repeats the first, from further back than a trigram sees.
ECHOES = [f"W{n} AND SO ON W{n}" for n in range(8)]


def echo_task(**changes):
    shape = {"cells": 32, "width": 32, "epoch_words": 8000, "batch_words": 200, "noise_words": 32}
    settings = NeuralLmConfig(**shape | {"epochs": 8, "lr": 2e-2, "warmup": 5} | changes)
    vocabulary, tokens, _ = build_vocabulary({"a": ECHOES})
    torch.manual_seed(0)
    model, mix = (
        NeuralLm(vocabulary, settings, Traits(settings.backward, settings.loss)),
        Mix({"a": Corpus(tokens["a"])}, {"a": 1}, 0),
    )
    start_from_unigram(model, mix)
    return NextWordTask(model, settings, mix, mix.corpora["a"]), settings


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, (task, settings) = tmp_path_factory.mktemp("nlm"), echo_task()
    loop.train(task, settings, folder)
    save_neural_lm(folder, task.model)
    return load_neural_lm(folder)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_the_layer_equals_torchs_projected_lstm():
    ours, theirs = LstmpLayer(LstmpShape(cells=12, width=5)), torch.nn.LSTM(5, 12, proj_size=5)
    names = {"weight_ih_l0": ours.from_input.weight, "weight_hh_l0": ours.from_output.weight}
    names |= {
        "weight_hr_l0": ours.project.weight,
        "bias_ih_l0": ours.from_input.bias,
        "bias_hh_l0": torch.zeros(48),
    }
    theirs.load_state_dict(names)
    x = torch.randn(7, 3, 5)
    torch.testing.assert_close(ours(x), theirs(x)[0])


def test_nce_learns_the_language_and_normalises_itself(trained):
    perplexity, normalisers = evaluate(trained, Corpus(trained.vocabulary.encode_corpus(ECHOES)))
    assert perplexity == pytest.approx(8 ** (1 / 6), abs=0.05)  # one choice of eight in six tokens
    assert np.abs(normalisers).max() < 0.3


@pytest.mark.parametrize("changes", [{"loss": "softmax"}, {"backward": True, "layers": 2}])
def test_the_full_softmax_and_a_backward_model_learn_it_too(tmp_path, changes):
    task, settings = echo_task(**changes)
    loop.train(task, settings, tmp_path)
    save_neural_lm(tmp_path, task.model)
    scores = Neural(tmp_path).scores(
        task.model.vocabulary.encode_corpus(["W1 AND SO ON W1", "W1 AND SO ON W2"])
    )
    assert scores[:6].sum() == pytest.approx(-np.log(8), abs=0.5)
    assert scores[6:].sum() < scores[:6].sum() - 3


def test_fine_tuning_stays_normalised_on_words_that_the_mix_seldom_had(tmp_path):
    domain = [f"D{n} D{n + 8}" for n in range(8)]
    vocabulary, tokens, _ = build_vocabulary({"general": ECHOES * 50, "domain": domain * 50})
    texts = Texts(vocabulary, {name: Corpus(ids) for name, ids in tokens.items()}, domain)
    torch.manual_seed(0)
    model = NeuralLm(vocabulary, LstmpShape(cells=32, width=32), Traits(False, "nce"))
    start_from_unigram(model, Mix(texts.corpora, {"general": 1}, 0))
    steps = {"readings": 30, "batch_words": 200, "noise_words": 32, "lr": 2e-2, "embedding_lr": 0.1}
    fine_tune(model, texts, ["domain"], FineTuneConfig(**steps), tmp_path)
    perplexity, normalisers = evaluate(model, Corpus(vocabulary.encode_corpus(domain)))
    assert perplexity == pytest.approx(8 ** (1 / 3), abs=0.1)
    assert np.abs(normalisers).max() < 0.5


def test_a_corpus_on_disk_is_read_block_by_block(monkeypatch):
    monkeypatch.setattr("rehear.formats.spill._BLOCK", 7)
    vocabulary, tokens, _ = build_vocabulary({"a": ECHOES})
    corpus = Corpus(tokens["a"])
    assert isinstance(corpus.tokens.base, np.memmap)
    assert [" ".join(vocabulary.words[word] for word in corpus[index][:-1]) for index in range(8)] == ECHOES


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    (unbroken, settings), (broken, _), (resumed, _) = (
        echo_task(epochs=2, epoch_words=800, dropout=0.1) for _ in range(3)
    )
    loop.train(unbroken, settings, tmp_path / "unbroken")
    healthy = broken.loss
    broken.loss = lambda step: healthy(step) * (np.nan if step == 5 else 1)
    with pytest.raises(UserError, match="AND SO ON"):
        loop.train(broken, settings, tmp_path / "broken")
    going_on = resumed.loss
    resumed.loss = lambda step: going_on(step) * (np.nan if step < 5 else 1)
    loop.train(resumed, settings, tmp_path / "broken")
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_training_stops_when_patience_runs_out(tmp_path):
    task, settings = echo_task(epochs=9, epoch_words=800, patience=2)
    task.dev_score = iter([5.0, 3.0, 4.0, 3.5, 1.0]).__next__
    loop.train(task, settings, tmp_path)
    assert [each["dev"] for each in read_json(tmp_path / "history.json")["epochs"]] == [5, 3, 4, 3.5]


def test_sentences_are_drawn_by_weight_and_without_early_repeats():
    vocabulary, tokens, _ = build_vocabulary({"a": [f"A{n}" for n in range(300)], "b": ["B"]})
    mix = Mix({name: Corpus(ids) for name, ids in tokens.items()}, {"a": 3, "b": 1}, 0)
    drawn = [
        vocabulary.words[s[0]] for epoch in (0, 1) for batch in mix.batches(epoch, 400, 5) for s in batch
    ]
    assert (len(drawn), drawn.count("B"), len(set(drawn))) == (400, 100, 301)


def test_a_small_corpus_with_a_large_weight_is_capped():
    sizes = {"small": 10, "large": 10_000, "other": 10_000}
    capped = cap_weights({"small": 0.6, "large": 0.3, "other": 0.1}, sizes, draws=1000, repeats=4)
    assert capped == pytest.approx({"small": 0.04, "large": 0.72, "other": 0.24})
