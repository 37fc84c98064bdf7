"""The scoring engine against the torch model."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch

from rehear.config.schema import LstmpShape
from rehear.nlm import sampling
from rehear.nlm.corpora import Corpus, pad
from rehear.nlm.engine import Engine, multiply
from rehear.nlm.lstmp import NeuralLm, save_neural_lm
from rehear.nlm.products import pack
from rehear.nlm.quantise import load_quantised, save_quantised
from rehear.nlm.tiles import ZERO
from rehear.nlm.traits import Traits
from rehear.text.vocabulary import END, SPECIAL_WORDS, START, Vocabulary

VOCABULARY = Vocabulary([*SPECIAL_WORDS, *"ABCDEFGH"])
TEXTS = ["A B C D", "A B D", "", "A B C D", "H", "A Z C D E F G H A B", "A B"]


def saved_model(folder, backward=False, vocabulary=VOCABULARY, width=10):
    torch.manual_seed(0)
    model = NeuralLm(vocabulary, LstmpShape(layers=2, cells=21, width=width), Traits(backward)).eval()
    model.embedding.data *= 10
    model.bias.data.normal_()
    model.noise[:] = torch.rand(len(vocabulary)).add(0.2).softmax(0)
    save_neural_lm(folder, model)
    save_quantised(folder)
    return model


@torch.no_grad()
def torch_logits(model, sentence):
    inputs, targets = pad([sentence], len(model.vocabulary), model.traits.backward)
    return model(model.embedding[inputs])[:, 0] @ model.embedding.T + model.bias.T, targets[:, 0]


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 5e-4), ("int16", 1e-3), ("int8", 0.1)])
@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("softmax", [False, True])
def test_shared_prefixes_score_as_torch_does_each_sentence(tmp_path, precision, tolerance, backward, softmax):
    model, corpus = saved_model(tmp_path, backward), Corpus(VOCABULARY.encode_corpus(TEXTS))
    expected = []
    for index in range(len(corpus)):
        logits, targets = torch_logits(model, corpus[index])
        scores = (logits.log_softmax(1) if softmax else logits)[range(len(targets)), targets].tolist()
        expected += [*scores[:-1][:: -1 if backward else 1], scores[-1]]
    engine = Engine(*load_quantised(tmp_path, precision))
    np.testing.assert_allclose(engine.score(corpus.tokens, softmax), expected, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float32])
@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(1, 1, 1), (6, 64, 64), (17, 35, 130)])
def test_products_equal_numpys(random, dtype, rows, inputs, outputs):
    weights = random.integers(-127, 128, (outputs, inputs)).astype(dtype)
    x = random.integers(1 - ZERO, ZERO, (rows, inputs)).astype(np.float32)
    x[:, 0], x[rows // 2 :: rows] = 1 - ZERO, 0  # so that rounding the inputs loses nothing
    scale, bias = random.random((2, outputs), np.float32)
    np.testing.assert_allclose(
        multiply(pack(weights, scale), x, bias), x @ weights.T * scale + bias, 1e-5, 1e-3
    )


@pytest.mark.parametrize("features", ["", "avx2 fma", "avx2 fma avx_vnni", "avx2 fma avx512_f avx512_bw"])
def test_products_are_right_on_lesser_cpus(features):
    if not all(torch.cpu.get_capabilities().get(name.replace("fma", "fma3")) for name in features.split()):
        pytest.skip("this CPU cannot run that code")
    flags = ",".join("+" + name.replace("_", "") for name in features.split())
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": flags}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "equal_numpys and int8"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "3 passed" in result.stdout, result.stdout + result.stderr


def test_quantised_files_take_about_a_half_and_a_quarter(tmp_path):
    saved_model(tmp_path, vocabulary=Vocabulary([*SPECIAL_WORDS, *map(str, range(3000))]), width=256)
    sizes = {path.stem: path.stat().st_size for path in tmp_path.iterdir()}
    assert 0.5 < sizes["int16"] / sizes["model"] < 0.52
    assert 0.25 < sizes["int8"] / sizes["model"] < 0.27


@pytest.mark.parametrize("common", [100, 5])
def test_samples_follow_the_model(tmp_path, monkeypatch, common):
    monkeypatch.setattr(sampling, "_COMMON_WORDS", common)
    model = saved_model(tmp_path)
    corpus = Corpus(sampling.sample_corpus(Engine(*load_quantised(tmp_path, "float32")), 200_000, seed=0))
    sentences = [corpus[index] for index in range(len(corpus))]
    favourite = Counter(each[0] for each in sentences if len(each) > 1).most_common(1)[0][0]
    logits, _ = torch_logits(model, np.array([favourite, END]))
    logits[:, START] = -np.inf
    drawn = [each[0] for each in sentences], [each[1] for each in sentences if each[0] == favourite]
    for words, expected in zip(drawn, logits.softmax(1), strict=True):
        np.testing.assert_allclose(
            np.bincount(words, minlength=len(VOCABULARY)) / len(words), expected, atol=0.03
        )
