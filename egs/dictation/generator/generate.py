"""Writes ../corpus: the text, the contact lists, and speech from Piper's public-domain voices.

The text is seeded. Piper draws its own noise, so the audio differs a little from run to run.
"""

import json
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy.signal import lfilter, resample_poly
from sentences import callings, deal_names, draw_sentence

from rehear.formats.files import write_lines
from rehear.formats.tables import write_table
from rehear.text.leaks import HeldOutText
from rehear.text.tags import readings

CORPUS = Path(__file__).resolve().parents[1] / "corpus"
RATE = 16_000
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
# A user is a voice played faster or slower, which moves its pitch and formants. No user is in two sets.
PITCHES = {"test": [0.96], "dev": [1.04], "train": [0.92, 1.0, 1.08]}
MESSAGES_PER_USER = {"test": 55, "dev": 55, "train": 68}
SNR_DB = {"test": (6, 20), "dev": (6, 20), "train": (10, 30)}
NAME_SHARES = {"test": 0.2, "dev": 0.2, "train": 0.6}
TEXT_LINES = {"messages": 2500, "diary": 6000, "requests": 2500, "forecasts": 1500}


@dataclass
class User:
    name: str
    voice: str
    pitch: float
    contacts: list[str]
    messages: list[str]


def draw_unseen(
    kind: str, count: int, names: list[str], held_out: list[str], chance: random.Random
) -> list[str]:
    """Sentences that neither hold a held-out sentence nor share ten words in a row with one."""
    runs = HeldOutText(held_out)
    sentences: list[str] = []
    while len(sentences) < count:
        sentence = draw_sentence(kind, chance.sample(names, 4), chance)
        spoken = readings(sentence)[0]
        if not runs.leaks_into(spoken) and not any(other in spoken for other in held_out):
            sentences.append(sentence)
    return sentences


def speak(voice: PiperVoice, user: User, text: str, snr: float, noise: np.random.Generator) -> np.ndarray:
    settings = SynthesisConfig(length_scale=noise.uniform(0.85, 1.05) * user.pitch)
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text + ".", settings)])
    samples = resample_poly(samples, RATE // 100, round(voice.config.sample_rate * user.pitch / 100))
    samples = np.pad(samples, (RATE // 20, RATE // 20 + -len(samples) % (RATE // 100)))
    hiss = lfilter([1], [1, -noise.uniform(0, 0.95)], noise.normal(size=len(samples)))
    samples += hiss * samples.std() / hiss.std() * 10 ** (-snr / 20)
    return samples * noise.uniform(0.3, 0.8) / np.abs(samples).max()


def write_speech(
    part: str, users: list[User], voices: dict[str, PiperVoice], noise: np.random.Generator
) -> None:
    """A Kaldi data dir with one recording per user."""
    folder = CORPUS / part
    tables: dict[str, dict[str, str]] = {"wav.scp": {}, "segments": {}, "text": {}, "utt2spk": {}}
    for user in users:
        clips = [
            speak(voices[user.voice], user, m, noise.uniform(*SNR_DB[part]), noise) for m in user.messages
        ]
        ends = np.cumsum([0, *map(len, clips)]) / RATE
        for number, message in enumerate(user.messages):
            key = f"{user.name}-{number:03}"
            tables["segments"][key] = f"{user.name} {ends[number]:.2f} {ends[number + 1]:.2f}"
            tables["text"][key], tables["utt2spk"][key] = message, user.name
        tables["wav.scp"][user.name] = f"{user.name}.opus"
        path = folder / f"{user.name}.opus"  # this level is about 12 kbit/s
        soundfile.write(path, np.concatenate(clips), RATE, "OPUS", format="OGG", compression_level=0.977)
        print(f"{path.name}: {ends[-1]:.0f} s, {path.stat().st_size // 1000} kB", flush=True)
    for name, table in tables.items():
        write_table(folder / name, table)


def load_voice(file: str) -> PiperVoice:
    model, settings = (hf_hub_download("rhasspy/piper-voices", file + end) for end in ("", ".json"))
    return PiperVoice.load(model, settings)


def main() -> None:
    chance, noise = random.Random(0), np.random.default_rng(0)
    names = dict(zip(NAME_SHARES, deal_names(list(NAME_SHARES.values()), chance), strict=True))
    voices = {name: load_voice(file) for name, file in VOICES.items()}
    held_out: list[str] = []
    for part, pitches in PITCHES.items():
        users = []
        for voice in VOICES:
            for pitch in pitches:
                contacts = sorted(chance.sample(names[part], 20))
                messages = draw_unseen("messages", MESSAGES_PER_USER[part], contacts, held_out, chance)
                spoken = [readings(message)[0] for message in messages]
                users.append(User(f"{voice}{round(100 * pitch):03}", voice, pitch, contacts, spoken))
        if part != "train":
            held_out += [message for user in users for message in user.messages]
        lists = ({"id": user.name, "phrases": sorted(set(callings(user.contacts)))} for user in users)
        write_lines(CORPUS / part / "contacts.jsonl", map(json.dumps, lists))
        write_speech(part, users, voices, noise)
    for kind, count in TEXT_LINES.items():
        write_lines(
            CORPUS / "text" / f"{kind}.txt", draw_unseen(kind, count, names["train"], held_out, chance)
        )


if __name__ == "__main__":
    main()
