from itertools import pairwise, product

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given
from hypothesis import strategies as st
from torchaudio.functional import forced_align

from conftest import collapse, random_log_probs
from rehear.acoustic.alignment import align
from rehear.acoustic.crf import unit_bigram
from rehear.acoustic.loss import crf_loss, ctc_loss
from rehear.acoustic.trellis import best_path, fewest_frames, log_likelihood, state_units
from rehear.config.schema import UnitConfig
from rehear.errors import UserError
from rehear.formats.nbest import Hypothesis, Nbest
from rehear.rescore.other_head import add_spelling_scores
from rehear.text.units import train_pieces


def case(target, spare_frames, seed):
    target = np.array(target, np.int32)
    frames = max(fewest_frames(target) + spare_frames, 1)
    return random_log_probs(np.random.default_rng(seed), frames, 3), target


@given(st.lists(st.integers(1, 2), max_size=3), st.integers(0, 2), st.integers(0, 999))
@example([], 0, 0)
@example([1, 1, 1], 0, 0)
def test_sum_and_best_path_equal_brute_force(target, spare_frames, seed):
    log_probs, target = case(target, spare_frames, seed)
    frames = range(len(log_probs))
    scores = [
        log_probs[frames, path].sum()
        for path in product(range(3), repeat=len(frames))
        if collapse(path) == tuple(target)
    ]
    assert log_likelihood(log_probs, target) == pytest.approx(np.logaddexp.reduce(scores), abs=1e-4)
    path, score = best_path(log_probs, target)
    units = state_units(target)[path]
    assert collapse(units.tolist()) == tuple(target)
    assert score == pytest.approx(max(scores), abs=1e-4)
    assert score == pytest.approx(log_probs[frames, units].sum(), abs=1e-4)


@given(st.lists(st.integers(1, 2), max_size=60), st.integers(0, 80), st.integers(0, 999))
@example([], 5, 0)
@example([1, 1, 2, 2], 0, 0)
def test_sum_equals_torch_and_best_path_equals_torchaudio(target, spare_frames, seed):
    log_probs, target = case(target, spare_frames, seed)
    emissions, targets = torch.from_numpy(log_probs)[None], torch.from_numpy(target)[None]
    loss = F.ctc_loss(
        emissions.transpose(0, 1).double(), targets, [len(log_probs)], [len(target)], reduction="sum"
    )
    assert log_likelihood(log_probs, target) == pytest.approx(-loss.item(), rel=1e-5, abs=1e-4)
    if len(target):
        assert best_path(log_probs, target)[1] == pytest.approx(
            forced_align(emissions, targets)[1].sum().item(), 1e-5
        )


def test_a_target_that_does_not_fit_is_impossible(random):
    assert log_likelihood(random_log_probs(random, 2, 3), np.array([1, 1], np.int32)) == -np.inf


def test_the_loss_has_torchs_gradient(random):
    logits = torch.tensor(random.normal(size=(4, 120, 7)) * 3, dtype=torch.float32, requires_grad=True)
    lengths, targets = (
        [120, 70, 9, 3],
        [random.integers(1, 7, size).astype(np.int32) for size in (45, 20, 0, 1)],
    )
    ours = ctc_loss(logits.log_softmax(-1), lengths, targets)
    joined, sizes = torch.from_numpy(np.concatenate(targets)), list(map(len, targets))
    theirs = F.ctc_loss(
        logits.double().log_softmax(-1).transpose(0, 1), joined, lengths, sizes, reduction="sum"
    )
    assert ours.item() == pytest.approx(theirs.item(), 1e-5)
    torch.testing.assert_close(
        torch.autograd.grad(ours, logits), torch.autograd.grad(theirs, logits), atol=1e-3, rtol=0
    )


@given(st.lists(st.integers(1, 2), max_size=3), st.integers(0, 2), st.integers(0, 999))
@example([1, 1], 1, 0)
def test_the_crf_loss_and_its_gradient_equal_brute_force(target, spare_frames, seed):
    log_probs, target = case(target, spare_frames, seed)
    bigram = unit_bigram([target, np.array([2, 1, 1, 2, 1])], 3)
    assert bigram.sum(axis=1) == pytest.approx(1)
    emitted = torch.tensor(log_probs, requires_grad=True)
    paths = list(product(range(3), repeat=len(log_probs)))
    heard = emitted[torch.arange(len(log_probs)), torch.tensor(paths)].sum(dim=1)
    weighed = heard + torch.tensor(
        [sum(np.log(bigram[pair]) for pair in pairwise((0, *collapse(path)))) for path in paths]
    )
    right = torch.tensor([collapse(path) == tuple(target) for path in paths])
    expected = weighed.logsumexp(0) - weighed[right].logsumexp(0) - 0.1 * heard[right].logsumexp(0)
    ours = crf_loss(emitted[None], [len(log_probs)], [target], bigram)
    assert ours.item() == pytest.approx(expected.item(), abs=1e-4)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, emitted) for each in (ours, expected)), atol=1e-4, rtol=0
    )


def test_the_crf_loss_is_sound_on_long_and_sharp_emissions(random):
    emitted = torch.tensor(random_log_probs(random, 900, 30, sharpness=8), requires_grad=True)
    target = random.integers(1, 30, 300).astype(np.int32)
    loss = crf_loss(emitted[None], [900], [target], unit_bigram([target], 30))
    assert 0 < loss.item() < np.inf
    # Both sums' posteriors add up to one at each frame, which leaves the plain loss's share.
    assert torch.autograd.grad(loss, emitted)[0].sum(dim=1).numpy() == pytest.approx(-0.1, abs=0.03)


def test_words_get_the_times_of_their_units():
    pieces = train_pieces(["AB BA"], UnitConfig(model="char"))
    spoken = ["▁", "<blank>", "A", "A", "B", "▁", "<blank>", "B", "<blank>", "A"]
    log_probs = np.array(
        [[0 if name == unit else -20 for name in pieces.units.names] for unit in spoken], np.float32
    )
    assert align(log_probs, 10, ["AB", "BA"], pieces).words == [("AB", 0.2, 0.5), ("BA", 0.7, 1.0)]
    with pytest.raises(UserError, match=r"needs at least 0\.60 s"):
        align(log_probs[:5], 10, ["AB", "BA"], pieces)


def test_spelling_scores_from_windows_equal_those_of_whole_utterances(random):
    words = ["AB", "BA", "ABBA", "B", "AAB"]
    pieces, said = train_pieces(words, UnitConfig(model="char")), list(random.choice(words, 30))
    spoken = [unit for each in pieces.encode(" ".join(said)) for unit in (each, 0)]
    log_probs = random_log_probs(random, len(spoken), len(pieces.units.names), sharpness=1)
    log_probs[range(len(spoken)), spoken] += 6
    texts = [said, said[1:], said[:-1], [*said, "B"], [*said[:9], "BAB", *said[10:]], ["A", *said[1:-1], "A"]]
    hyps = [Hypothesis(text=" ".join(text), scores={"am": 0}) for text in texts]
    expected = [log_likelihood(log_probs, np.array(pieces.encode(each.text), np.int32)) for each in hyps]
    for first in (0, 4):
        scored = add_spelling_scores(Nbest(id="", hyps=hyps[first:]), log_probs, pieces).hyps
        assert [each.scores["spelling"] for each in scored] == pytest.approx(expected[first:], abs=0.05)
    unfit = add_spelling_scores(Nbest(id="", hyps=hyps), log_probs[:5], pieces).hyps
    assert len({each.scores["spelling"] for each in unfit}) == 1
