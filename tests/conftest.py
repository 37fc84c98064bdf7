import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from rehear.formats.datadir import Segment, Utterance, load_data_dir, save_data_dir

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "tests" / "data"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def run_program(command, ok=True, cwd=None, env=None):
    environment = os.environ | {"REHEAR_PYTHON": sys.executable} | (env or {})
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment, cwd=cwd)
    assert (result.returncode == 0) == ok, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def rehear(*arguments, ok=True, **options):
    return run_program([sys.executable, "-m", "rehear", *arguments], ok, **options)


def run_sh(*arguments, ok=True, root=ROOT, **options):
    return run_program([root / "run.sh", *arguments], ok, **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_tone(path, seconds=1.0, rate=16_000, **options):
    samples = 0.3 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def random_log_probs(random, frames, units, sharpness=2.0):
    logits = random.normal(size=(frames, units)) * sharpness
    return (logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)).astype(np.float32)


def collapse(path):
    """CTC's map from a path to its units."""
    return tuple(unit for unit, before in zip(path, (0, *path), strict=False) if unit and unit != before)


@pytest.fixture
def random():
    return np.random.default_rng(0)


# A tiny recipe, cut from the demo's corpus.
DEMO = ROOT / "egs/dictation/corpus"
RECIPE = """
config: tiny.yaml
speech: {train: {path: train}, dev: {path: dev}, test: {path: test}}
train: train
dev: dev
test: test
text:
  messages: {paths: messages.txt, in_domain: true}
  book: {paths: "book*.txt", layout: prose}
dictionary: dictionary.txt
"""
CONFIG = """
units: {size: 40}
ngram: {order: 3}
am: {channels: [4, 4], width: 32, layers: 2, feed_forward: 32, intermediate_layers: 1,
  epochs: 2, batch_size: 4}
decode: {beam: 50, nbest: 5}
nlm: {cells: 16, width: 8, epochs: 2, epoch_words: 2000, batch_words: 200, noise_words: 32}
fine_tune: {epochs: 1, epoch_words: 600, batch_words: 200, noise_words: 32}
"""
HOSTILE = "</script><img/src=x/onerror=alert(1)>"
LEAK = "one two three four five six seven eight nine ten"


def write_corpus(folder):
    for name, count in [("train", 24), ("dev", 6), ("test", 4)]:
        utterances = load_data_dir(DEMO / name)[:count]
        if name == "test":
            blip = str(write_tone(folder / "blip.wav", 0.01))
            utterances.append(Utterance("blip", blip, HOSTILE, LEAK, Segment("blip", 0, -1)))
        save_data_dir(folder / name, utterances, {})
    messages = (DEMO / "text/messages.txt").read_text().splitlines()[:300]
    write(folder / "messages.txt", "\n".join(messages))
    for number in range(5):
        write(
            folder / f"book{number}.txt",
            f"It was a dark\nnight. He counted {LEAK}! Mr. Brown had {number} hats.\n",
        )
    words = sorted({word for line in messages for word in re.findall(r"[\w']+", line)})
    write(folder / "dictionary.txt", "".join(f"{word} {' '.join(word[:4])}\n" for word in words[::2]))
    write(folder / "recipe.yaml", RECIPE)
    write(folder / "tiny.yaml", CONFIG)


class Project:
    """A recipe and its work folder, at a path that a careless script would trip over."""

    def __init__(self, folder):
        self.recipe, self.work = folder / "my récipe", folder / "it's $work"
        self.exp = self.work / "exp/tiny"

    def flags(self):
        return ["--recipe", self.recipe, f"--workdir={self.work}", "--device", "cpu"]

    def run(self, *flags, **options):
        return run_sh(*self.flags(), *flags, **options)

    def made(self, *flags, **options):
        return re.findall(r"stage \d+ \(\w+\): making (\S+)", self.run(*flags, **options).stderr)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recipe"))
    write_corpus(project.recipe)
    project.output = project.run()
    return project


@pytest.fixture
def project(finished, tmp_path):
    """The finished run's work folder, copied elsewhere for a test to change."""
    project = Project(tmp_path)
    project.recipe = finished.recipe
    shutil.copytree(finished.work, project.work, symlinks=True)
    return project


@pytest.fixture(scope="session")
def hub_model(tmp_path_factory):
    """A tiny wav2vec2 with random weights, whose blank is not the first unit."""
    import torch
    import transformers

    folder, names = tmp_path_factory.mktemp("hub"), [*"abcdefghijklmnopqrstuvwxyz'|", "[UNK]", "[PAD]"]
    letters = write(folder / "vocab.json", json.dumps({name: number for number, name in enumerate(names)}))
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Wav2Vec2Config(
        vocab_size=30, pad_token_id=29, conv_dim=[8] * 7, initializer_range=1.0, **sizes
    )
    torch.manual_seed(0)
    transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
    transformers.Wav2Vec2CTCTokenizer(letters, unk_token="[UNK]", pad_token="[PAD]").save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return folder
