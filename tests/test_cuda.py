"""A GPU against the CPU. These are skipped where there is none."""

import numpy as np
import pytest
import torch

from conftest import DATA, DEMO, Project, rehear, write_corpus
from rehear import Recognizer
from rehear.acoustic.crf import unit_bigram
from rehear.acoustic.loss import crf_loss
from rehear.errors import UserError
from rehear.formats.nbest import read_nbest
from rehear.text.emissions import SPELLING
from rehear.training import loop
from rehear.training.devices import mixed_precision
from test_acoustic import small_model, small_task, speech
from test_nlm import echo_task

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
CUDA = torch.device("cuda")
TASKS = {
    "conformer": lambda: (task := small_task(), task.model.shape),
    "powerconv": lambda: (task := small_task(convolution="powerconv", pool_bins=3), task.model.shape),
    "nce": lambda: echo_task(epochs=2, epoch_words=800, dropout=0.1),
    "softmax": lambda: echo_task(epochs=2, epoch_words=800, loss="softmax", layers=2),
}


def distance(found, expected):
    return ((found.cpu() - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize(
    "scale", [1, 2**-16]
)  # a large batch's gradients are small, and fp16 would lose them
@pytest.mark.parametrize("name", TASKS)
def test_mixed_precision_gives_the_cpus_gradients(name, scale):
    on_cpu, on_gpu = (TASKS[name]()[0] for _ in range(2))
    on_gpu.model.to(CUDA)
    torch.manual_seed(0)
    expected = on_cpu.loss(0)
    torch.manual_seed(0)
    with mixed_precision(CUDA):
        found = on_gpu.loss(0)
    assert found.item() == pytest.approx(expected.item(), rel=0.02)
    (scale * (expected + found)).backward()
    for (key, ours), theirs in zip(on_gpu.model.named_parameters(), on_cpu.model.parameters(), strict=True):
        assert distance(ours.grad.to_dense(), theirs.grad.to_dense()) < 0.2, key


def test_the_crf_loss_and_its_gradient_are_the_cpus(random):
    targets = [random.integers(1, 30, size).astype(np.int32) for size in (40, 0, 7)]
    on_cpu = torch.tensor(random.normal(size=(3, 128, 30)), dtype=torch.float32, requires_grad=True)
    on_gpu = on_cpu.detach().to(CUDA).requires_grad_()
    expected, found = (
        crf_loss(logits.log_softmax(-1), [128, 5, 90], targets, unit_bigram(targets, 30))
        for logits in (on_cpu, on_gpu)
    )
    (expected + found).backward()
    assert found.item() == pytest.approx(expected.item(), rel=1e-4)
    assert distance(on_gpu.grad, on_cpu.grad) < 1e-3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TASKS)
def test_a_resumed_run_ends_near_an_unbroken_one(tmp_path, monkeypatch, name):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    (unbroken, settings), (broken, _), (resumed, _) = (TASKS[name]() for _ in range(3))
    start, healthy = torch.nn.utils.parameters_to_vector(unbroken.model.parameters()), broken.loss
    broken.loss = lambda step: healthy(step) * (np.nan if step == 5 else 1)
    for task in (unbroken, broken, resumed):
        task.model.to(CUDA)
    loop.train(unbroken, settings, tmp_path / "unbroken")
    with pytest.raises(UserError, match="not finite"):
        loop.train(broken, settings, tmp_path / "broken")
    loop.train(resumed, settings, tmp_path / "broken")
    found, expected = (
        torch.nn.utils.parameters_to_vector(task.model.parameters()).cpu() - start
        for task in (resumed, unbroken)
    )
    assert distance(found, expected) < 0.1


def test_emissions_are_the_cpus(random):
    utterances = [speech(random, frames) for frames in (13, 64, 203)]
    on_cpu, on_gpu = (small_model(centre=True).to(device).emit(utterances) for device in ("cpu", CUDA))
    for expected, found in zip(on_cpu, on_gpu, strict=True):
        np.testing.assert_allclose(found[SPELLING], expected[SPELLING], atol=5e-3)


def test_a_recipe_trains_on_the_gpu_and_its_models_serve_on_either(tmp_path):
    project = Project(tmp_path)
    write_corpus(project.recipe)
    settings = ["units.phones=true", "am.crf=true", "nlm.backward=true", "redecode.samples=3000"]
    log = project.run("--device", "cuda", "--tag", "tiny", *(f"--set={each}" for each in settings)).stderr
    assert "parameters, on cuda" in log and "parameters, on cpu" not in log and "Warning" not in log
    assert any(nbest.best_text for nbest in read_nbest(project.exp / "decode/test/nbest.jsonl"))
    speech_file = DATA / "speech.wav"
    on_cpu, on_gpu = (
        Recognizer(project.exp, device=each).transcribe(speech_file) for each in ("cpu", "cuda")
    )
    assert on_cpu.text == on_gpu.text


def test_a_hub_model_runs_on_the_gpu(hub_model):
    assert Recognizer(hub_model, device="cuda").transcribe(DATA / "speech.wav").text


def test_the_nlm_command_trains_on_the_gpu(tmp_path):
    (dev := tmp_path / "dev.txt").write_text("call anna at noon\n")
    flags = ["--dev", dev, "--out", tmp_path / "lm", "--minutes", "0.5", "--device", "cuda"]
    assert "parameters, on cuda" in rehear("nlm", DEMO / "text/messages.txt", *flags).stderr
    rehear("perplexity", tmp_path / "lm", dev)
