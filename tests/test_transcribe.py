"""Trained models put to use: the command, the Python API and exports."""

import csv
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from conftest import DATA, rehear, write, write_tone
from rehear import Recognizer, UserError
from rehear.formats.audio import windows_of_samples
from rehear.formats.nbest import read_nbest
from rehear.formats.tables import read_table
from rehear.formats.timings import Span
from rehear.recognizer.long_audio import cut_into_pieces
from rehear.recognizer.outputs import srt_lines
from rehear.text.emissions import greedy_transcript
from rehear.text.units import Units

SPEECH = DATA / "speech.wav"


@pytest.fixture(scope="module")
def recognizer(finished):
    return Recognizer(finished.exp)


def test_an_export_elsewhere_gives_the_recipes_own_transcripts(finished, tmp_path):
    rehear("export", finished.exp, "--out", tmp_path / "made")
    moved = (tmp_path / "made").rename(tmp_path / "moved")
    files = [path for path in moved.rglob("*") if not path.is_dir()]
    assert not any(path.is_symlink() or str(finished.work).encode() in path.read_bytes() for path in files)
    rehear("transcribe", "--model", moved, finished.work / "data/test", "--out", tmp_path / "text")
    assert read_table(tmp_path / "text") == read_table(finished.exp / "rescore/test/text")
    assert "not empty" in rehear("export", finished.exp, "--out", moved, ok=False).stderr


def test_a_folder_with_awkward_and_faulty_files(finished, tmp_path):
    for name in ("a.wav", "a 2.wav", "=cmd().wav", "sub/é $.WAV"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SPEECH, tmp_path / "in" / name)
    soundfile.write(tmp_path / "in/a.flac", *soundfile.read(SPEECH))
    soundfile.write(tmp_path / "in/silence.wav", np.zeros(8000), 8000)
    (tmp_path / "in/cut.wav").write_bytes(SPEECH.read_bytes()[:20_000])
    write(tmp_path / "in/junk.mp3", "no audio")
    flags = ["--model", finished.exp, "--columns", "file,words", "--out", tmp_path / "out.csv"]
    log = rehear("transcribe", tmp_path / "in", *flags, ok=False).stderr
    assert all(
        part in log for part in ("cut.wav: the audio of cut is cut short", "junk.mp3: cannot read", "2 of 8")
    )
    rows = dict(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert (rows.pop("file"), rows.pop("silence")) == ("words", "")
    assert rows.keys() == {"a.wav", "a.flac", "a_2", "'=cmd()", "é_$"}
    assert len(set(rows.values())) == 1


def test_timed_formats_agree_with_the_api(hub_model, tmp_path):
    flags = ["transcribe", "--model", hub_model, SPEECH, "--format"]
    record = json.loads(write(tmp_path / "out", rehear(*flags, "jsonl").stdout).read_text())
    words = Recognizer(hub_model).transcribe(SPEECH).words
    assert [tuple(each.values()) for each in record["words"]] == words != []
    assert next(read_nbest(tmp_path / "out")).best_text == record["text"]
    assert rehear(*flags, "ctm").stdout.splitlines() == [
        f"speech 1 {s:.2f} {e - s:.2f} {word}" for word, s, e in words
    ]


def test_subtitles_break_at_pauses():
    words = [Span("A", 0.5, 0.7), Span("<b>", 0.8, 1.0), Span("C", 3661.25, 3662)]
    expected = "1|00:00:00,500 --> 00:00:01,000|A &lt;b>||2|01:01:01,250 --> 01:01:02,000|C|"
    assert "|".join(srt_lines(words)) == expected


def test_the_api_takes_files_and_arrays_and_a_list_per_request(recognizer):
    samples, _ = soundfile.read(SPEECH, dtype="int16")
    plain = recognizer.transcribe(str(SPEECH))
    assert recognizer.transcribe(np.stack([samples, samples], axis=1)) == plain
    assert recognizer.transcribe(np.zeros(0)).text == ""
    lists = [None, ["Anna Lee"], recognizer.compile_bias(["a", "e"])] * 3
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda bias: recognizer.transcribe(samples, bias), lists))
    assert together == [recognizer.transcribe(samples, bias) for bias in lists]
    assert ["bias" in each.nbest[0].scores for each in together[:3]] == [False, True, True]
    with pytest.raises(UserError, match="time, channels"):
        recognizer.transcribe(np.zeros((2, 16_000)))


def test_long_audio_is_covered_by_its_pieces(recognizer, tmp_path):
    transcript = recognizer.transcribe(write_tone(tmp_path / "long.wav", 80, rate=8000), jobs=2)
    bounds = [(piece.start, piece.end) for piece in transcript.pieces]
    assert [start for start, _ in bounds] == [0, *(end for _, end in bounds[:-1])]
    assert (len(bounds) > 3, bounds[-1][1]) == (True, pytest.approx(80, abs=0.1))
    assert transcript.nbest[0].scores["am"] == pytest.approx(
        sum(piece.hyps[0].scores["am"] for piece in transcript.pieces), abs=0.01
    )


@pytest.mark.parametrize("seconds", [36.0, 36.1, 68.0, 300.0])
def test_no_unit_is_lost_or_doubled_though_windows_disagree_on_its_frame(random, seconds):
    units, frames = Units(("<blank>", *"ABCDEFG"), "▁"), round(25 * seconds)
    onsets = np.cumsum(random.integers(4, 14, frames))
    truth = np.zeros(frames, int)
    truth[onsets[onsets < frames - 3]] = random.integers(1, 8, np.count_nonzero(onsets < frames - 3))

    def listen(number, window):  # each sample tells its frame
        best = np.roll(truth, number % 2)[window[::640].astype(int)]
        return {"spelling": np.where(np.eye(8)[best], 0, -30.0)}

    windows = windows_of_samples(np.arange(frames).repeat(640).astype(float), 16_000)
    pieces = [
        each["spelling"] for each in cut_into_pieces((listen(*pair) for pair in enumerate(windows)), 25)
    ]
    assert "".join(greedy_transcript(piece, units) for piece in pieces) == units.spell(truth[truth > 0])
    assert sum(map(len, pieces)) == frames


def test_a_hub_model_gives_transformers_own_greedy_text(hub_model, monkeypatch):
    import torch
    import transformers

    monkeypatch.setattr("rehear.training.devices.has_bf16", lambda _: False)
    processor = transformers.Wav2Vec2Processor.from_pretrained(hub_model)
    with torch.no_grad():
        inputs = processor(
            soundfile.read(SPEECH, dtype="float32")[0], sampling_rate=16_000, return_tensors="pt"
        )
        logits = transformers.Wav2Vec2ForCTC.from_pretrained(hub_model)(**inputs).logits[0]
    logits[:, 28] = -np.inf
    assert (
        Recognizer(hub_model).transcribe(SPEECH).text.split()
        == processor.decode(logits.argmax(1)).upper().split()
    )
    with pytest.raises(UserError, match="needs a language model"):
        Recognizer(hub_model).transcribe(SPEECH, ["anna"])


def test_a_hub_models_adapter_does_not_shift_the_times(hub_model, tmp_path):
    import transformers

    shutil.copytree(hub_model, tmp_path, dirs_exist_ok=True)
    config = transformers.AutoConfig.from_pretrained(hub_model, add_adapter=True, num_adapter_layers=1)
    transformers.Wav2Vec2ForCTC(config).save_pretrained(tmp_path)
    (piece,) = Recognizer(tmp_path).transcribe(SPEECH).pieces
    assert piece.end == pytest.approx(soundfile.info(SPEECH).duration, abs=0.05)


@pytest.mark.parametrize("lms", [["lang"], ["nlm_tuned"], ["nlm_tuned", "lang"]])
def test_a_hub_model_takes_any_lms(hub_model, finished, lms):
    best = Recognizer(hub_model, [finished.exp / lm for lm in lms]).transcribe(SPEECH, ["anna"]).nbest[0]
    assert ("nlm" in best.scores, "bias" in best.scores) == ("nlm_tuned" in lms, True)


def test_a_recipe_of_text_and_a_folder_of_audio_adapts_a_given_model(project, tmp_path):
    for speaker in ("ann", "bo b"):
        shutil.copy(
            SPEECH, write(tmp_path / "dev" / speaker / "1.txt", "Call Zoë, please!").with_suffix(".wav")
        )
    write(tmp_path / "mine.txt", "call zoë\nplease call [contact: bob]\n")
    write(tmp_path / "recipe.yaml", "dev: dev\ntext: {mine: mine.txt}\n")
    model, project.recipe = project.exp, tmp_path
    flags = [
        "--model",
        model,
        "--bias",
        write(tmp_path / "names", "Zoe"),
        "--set",
        "decode.beam=20",
        "--tag",
        "mine",
    ]
    project.run(*flags)
    folder = project.work / "exp/mine"
    assert read_table(folder / "data/dev/utt2spk") == {"ann-1": "ann", "bo_b-1": "bo_b"}
    assert (
        Recognizer(folder).transcribe(SPEECH, ["Zoe"]).text
        == read_table(folder / "rescore/dev/text")["ann-1"]
    )


def test_mistakes_are_named(finished, tmp_path):
    def error(*flags):
        return rehear("transcribe", *flags, ok=False).stderr

    assert "neither a wav.scp nor any audio" in error("--model", finished.exp, tmp_path)
    assert "also an input" in error(
        "--model", finished.exp, finished.work / "data/dev", "--out", finished.work / "data/dev/text"
    )
    assert "run stage 4" in error("--model", tmp_path, SPEECH)
