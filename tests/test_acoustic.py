import numpy as np
import pytest
import torch

from rehear.acoustic.conformer import PowerConv, RelativeAttention, _sinusoids
from rehear.acoustic.loss import ctc_loss
from rehear.acoustic.model import AcousticModel, load_acoustic_model, output_frames, save_acoustic_model
from rehear.acoustic.task import CtcTask, Example
from rehear.config.loading import find_config, load_config
from rehear.config.schema import AcousticConfig
from rehear.errors import UserError
from rehear.fbank import fbank
from rehear.text.emissions import SPELLING, greedy_transcript
from rehear.text.units import Units
from rehear.training import loop
from rehear.training.dropout import Dropout

UNITS = {SPELLING: Units(("<blank>", "▁", "A", "B"), "▁")}
SMALL = {
    "channels": (4, 4),
    "width": 16,
    "layers": 3,
    "heads": 2,
    "feed_forward": 16,
    "kernel": 5,
    "window": 8,
}


def speech(random, frames):
    """Features whose level rises and falls."""
    return (random.normal(size=(frames, 16)) + 6 * (np.arange(frames) % 40 > 5)[:, None]).astype(np.float32)


def small_model(**changes):
    torch.manual_seed(0)
    return AcousticModel(16, AcousticConfig(**SMALL | changes), UNITS).eval()


def small_task(**changes):
    random = np.random.default_rng(0)
    features = {f"u{n}": speech(random, 40 + 3 * n) for n in range(8)}
    examples = [
        Example(key, len(x), {SPELLING: random.integers(1, 4, 4).astype(np.int32)})
        for key, x in features.items()
    ]
    examples.append(Example("too-short", 8, {SPELLING: np.array([2, 2], np.int32)}))
    model = small_model(**{"batch_size": 2, "epochs": 3, "warmup": 2} | changes)
    return CtcTask(model, model.shape, examples, features, [(features["u0"], "A B")])


@pytest.mark.parametrize("convolution", ["conformer", "powerconv"])
@pytest.mark.parametrize("window", [None, 8, 5])
def test_padding_never_changes_the_output(random, convolution, window):
    model = small_model(convolution=convolution, window=window)
    model.mean += 3
    utterances = [speech(random, frames) for frames in (13, 64, 61, 62, 203)]
    for features, together in zip(utterances, model.emit(utterances), strict=True):
        assert together[SPELLING].std(axis=0).all()
        assert len(together[SPELLING]) == output_frames(len(features))
        np.testing.assert_allclose(model.emit([features])[0][SPELLING], together[SPELLING], atol=1e-4)


def test_a_centred_model_hears_through_a_change_of_channel(random):
    model, features = small_model(centre=True, pool_bins=3), speech(random, 70)
    plain, filtered = model.emit([features, features + random.normal(size=16).astype(np.float32) * 3])
    np.testing.assert_allclose(plain[SPELLING], filtered[SPELLING], atol=1e-4)
    with_silence = np.concatenate([features, np.full_like(features, -15.9)])
    shift = model.centre(with_silence)[:70] - model.centre(features)
    assert np.abs(shift).max() < 2.5  # a plain mean would move by 8


def test_centring_never_makes_a_pause_as_loud_as_speech(random):
    model, spoken = small_model(centre=True), speech(random, 300)
    noise = 0.3 * random.normal(size=(3000, 16)).astype(np.float32)
    long, short = (model.centre(np.concatenate([spoken, noise[:frames]])) for frames in (3000, 250))
    np.testing.assert_allclose(long[:550], short, atol=0.05)
    breath = noise[:100] + 2 * (np.arange(100) > 70)[:, None]
    assert model.centre(breath - 9).max() < -4 < 0 < model.centre(spoken - 9).max()


def test_attention_follows_transformer_xls_formula():
    attention = RelativeAttention(AcousticConfig(**SMALL | {"window": None}), shifted=False).eval()
    for bias in (attention.content_bias, attention.position_bias):
        torch.nn.init.normal_(bias)
    x = torch.randn(2, 6, 16)
    q, k, v = (
        f(attention.norm(x)).view(2, 6, 2, 8) for f in (attention.query, attention.key, attention.value)
    )
    distance = torch.arange(6)[None] - torch.arange(6)[:, None]
    r = attention.position(_sinusoids(6, 16, x.device))[distance + 6].view(6, 6, 2, 8)
    scores = torch.einsum("bihd,bjhd->bhij", q + attention.content_bias.view(2, 8), k)
    scores += torch.einsum("bihd,ijhd->bhij", q + attention.position_bias.view(2, 8), r)
    expected = attention.out(torch.einsum("bhij,bjhd->bihd", (scores / 8**0.5).softmax(-1), v).flatten(2))
    torch.testing.assert_close(attention(x, torch.ones(2, 6, 1)), expected)


def test_powerconv_gates_one_half_by_the_other_convolved():
    module, x = PowerConv(AcousticConfig(**SMALL)).eval(), torch.randn(1, 9, 16)
    v1, v2 = module.expand(x).chunk(2, -1)
    conv = module.depthwise.conv
    gate = torch.conv1d(module.norm(v2).mT, conv.weight[..., 0], conv.bias, padding="same", groups=16).mT
    torch.testing.assert_close(module(x, torch.ones(1, 9, 1)), module.out(v1 * gate))


def test_the_course_baseline_has_the_courses_size():
    units = {SPELLING: Units(tuple(map(str, range(150))), "▁")}
    model = AcousticModel(80, load_config(find_config("base")).am, units)
    assert sum(each.numel() for each in model.parameters()) == pytest.approx(700_000, rel=0.02)


def test_inter_ctc_sums_the_listed_layers():
    task = small_task(intermediate_layers="1,2", augment=None, batch_size=8)
    batch, layers = task.batch(0), task.model.encoder.layers
    losses = []
    for depth in (1, 2, 3):
        task.model.encoder.layers = layers[:depth]
        log_probs = task.model.log_probs(task.model([task._features[each.id] for each in batch]), SPELLING)
        lengths = [output_frames(each.frames) for each in batch]
        losses.append(ctc_loss(log_probs, lengths, [each.targets[SPELLING] for each in batch]).item() / 8)
    assert task.loss(0).item() == pytest.approx(0.7 * losses[2] + 0.3 * (losses[0] + losses[1]), 1e-5)


def test_silence_steady_noise_and_very_short_audio_give_no_words(random):
    utterances = [np.full((90, 16), -15.9, np.float32), speech(random, 10), np.empty((0, 0))]
    utterances.append(fbank(random.normal(size=160_000) / 100, 16))
    assert [
        greedy_transcript(each[SPELLING], UNITS[SPELLING]) for each in small_model().emit(utterances)
    ] == [""] * 4


def test_a_saved_model_emits_the_same(tmp_path, random):
    model, features = small_model(), [speech(random, 50)]
    save_acoustic_model(tmp_path, model)
    np.testing.assert_array_equal(
        load_acoustic_model(tmp_path).emit(features)[0][SPELLING], model.emit(features)[0][SPELLING]
    )


def test_dropout_keeps_the_mean_and_changes_its_mask():
    first, second = (Dropout(0.25)(torch.ones(1, 200, 100)) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert not torch.equal(first, second)


@pytest.mark.parametrize("optimiser", ["muon", "adam"])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch, optimiser):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    unbroken, broken, resumed = (small_task(optimiser=optimiser, average=2) for _ in range(3))
    loop.train(unbroken, unbroken.model.shape, tmp_path / "unbroken")
    healthy = broken.loss
    broken.loss = lambda step: healthy(step) * (np.nan if step == 6 else 1)
    with pytest.raises(UserError, match=r"not finite at step 7, on utterances u\d u\d"):
        loop.train(broken, broken.model.shape, tmp_path / "broken")
    loop.train(resumed, resumed.model.shape, tmp_path / "broken")
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)
    assert not torch.equal(resumed.model.heads[SPELLING].weight, small_model().heads[SPELLING].weight)


def test_a_time_budget_cuts_the_steps(tmp_path):
    task = small_task(epochs=10**6, minutes=1e-9)
    loop.train(task, task.model.shape, tmp_path)
    assert '"step": 1,' in (tmp_path / "history.json").read_text()


def test_noam_peaks_at_the_end_of_warm_up():
    schedule = AcousticConfig(decay="noam", warmup=100)
    assert [loop.rate_factor(schedule, step - 1, 1000) for step in (50, 100, 400)] == [0.5, 1, 0.5]
