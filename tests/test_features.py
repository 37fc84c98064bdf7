import pickle
import shutil

import numpy as np
import pytest
import soundfile

from conftest import DATA, rehear, write, write_tone
from rehear.config.schema import FeatureConfig, Perturbation
from rehear.errors import UserError
from rehear.fbank import fbank
from rehear.features import extract_features
from rehear.formats.ark import IndexedArk, load_matrix, read_ark, writing_archive
from rehear.formats.audio import read_audio, read_utterances
from rehear.formats.datadir import Segment, Utterance

KALDI = dict(read_ark(DATA / "kaldi.ark"))["speech"]


def test_the_command_gives_kaldis_features_and_statistics(tmp_path):
    write(tmp_path / "in/wav.scp", f"speech {DATA / 'speech.wav'}\n")
    rehear("features", tmp_path / "in", tmp_path / "out")
    np.testing.assert_allclose(IndexedArk(tmp_path / "out/feats.scp")["speech"], KALDI, atol=2e-3)
    np.testing.assert_allclose(
        load_matrix(tmp_path / "out/cmvn.ark"), load_matrix(DATA / "kaldi_cmvn.ark"), 1e-4
    )


@pytest.mark.parametrize(("length", "bins"), [(400, 80), (559, 8), (560, 23), (10_640, 40), (30_001, 120)])
def test_fbank_equals_torchaudios_with_an_offset_and_silence(random, length, bins):
    import torch
    from torchaudio.compliance import kaldi

    samples = (random.normal(0.2, 0.05, length) * (np.arange(length) < 20_000)).astype(np.float32)
    expected = kaldi.fbank(torch.from_numpy(samples)[None] * 32768, num_mel_bins=bins, dither=0.0)
    np.testing.assert_allclose(fbank(samples, bins), expected, atol=5e-3)


def test_our_ark_is_kaldis_byte_for_byte(tmp_path):
    with writing_archive(tmp_path, "ours") as add:
        add("speech", KALDI)
    assert (tmp_path / "ours.ark").read_bytes() == (DATA / "kaldi.ark").read_bytes()


def test_compressed_and_text_arks(tmp_path):
    np.testing.assert_allclose(dict(read_ark(DATA / "kaldi_compressed.ark"))["speech"], KALDI, atol=0.1)
    text = write(tmp_path / "text.ark", "a  [\n  1 2.5 \n  3 4 ]\nb  [\n  5.5 6 ]\n")
    assert {key: matrix.tolist() for key, matrix in read_ark(text)} == {
        "a": [[1, 2.5], [3, 4]],
        "b": [[5.5, 6]],
    }


def test_arks_never_run_code(tmp_path):
    (tmp_path / "pickled.ark").write_bytes(b"a PKL" + pickle.dumps([1, 2, 3]))
    with pytest.raises(UserError, match="pickles"):
        list(read_ark(tmp_path / "pickled.ark"))
    with pytest.raises(UserError, match="never run"):
        IndexedArk(write(tmp_path / "feats.scp", f"a touch {tmp_path / 'ran'} |\n"))
    assert not (tmp_path / "ran").exists()


def test_a_truncated_ark_is_named(tmp_path):
    (tmp_path / "cut.ark").write_bytes((DATA / "kaldi.ark").read_bytes()[:1000])
    with pytest.raises(UserError, match=r"cut\.ark.*cut short"):
        list(read_ark(tmp_path / "cut.ark"))


@pytest.mark.parametrize(
    ("name", "rate", "subtype"),
    [
        ("a.wav", 8000, "PCM_U8"),
        ("a $é'.wav", 96_000, "PCM_32"),
        ("a.flac", 44_100, "PCM_24"),
        ("a.mp3", 22_050, None),
    ],
)
def test_any_audio_becomes_16_khz(tmp_path, name, rate, subtype):
    samples = read_audio(write_tone(tmp_path / name, rate=rate, subtype=subtype))
    assert len(samples) == pytest.approx(16_000, rel=0.01)
    assert np.abs(np.fft.rfft(samples, 16_000)).argmax() == 440


def test_speech_on_the_second_channel_is_kept(tmp_path):
    speech = read_audio(DATA / "speech.wav")
    soundfile.write(tmp_path / "stereo.wav", np.stack([0 * speech, speech], axis=1), 16_000)
    np.testing.assert_allclose(read_audio(tmp_path / "stereo.wav"), speech / 2, atol=1e-4)


def test_audio_shorter_than_a_frame_has_no_features():
    assert fbank(np.zeros(399, np.float32), 80).shape == (0, 80)


def test_segments_are_cut_clipped_or_refused(tmp_path):
    audio = str(write_tone(tmp_path / "a.wav"))

    def cut(start, end):
        return next(read_utterances([Utterance("u", audio, "s", segment=Segment("a", start, end))]))

    np.testing.assert_array_equal(cut(0.25, 0.5), read_audio(tmp_path / "a.wav")[4000:8000])
    assert len(cut(0.5, 1.02)) == len(cut(0.5, -1)) == 8000
    with pytest.raises(UserError, match="outside"):
        cut(2.0, 3.0)


def test_pipes_need_permission_and_are_read_to_the_end(tmp_path):
    wav = bytearray(write_tone(tmp_path / "a.wav").read_bytes())
    wav[40:44] = bytes(4)  # the length, as a streaming writer may leave it
    (tmp_path / "a.wav").write_bytes(wav)
    piped = [Utterance("u", f"cat '{tmp_path / 'a.wav'}' |", "s")]
    with pytest.raises(UserError, match="--allow-pipes"):
        next(read_utterances(piped))
    assert len(next(read_utterances(piped, allow_pipes=True))) == 16_000
    with pytest.raises(UserError, match=r"for u failed .*: broken"):
        next(read_utterances([Utterance("u", "echo broken >&2; false |", "s")], allow_pipes=True))


def test_a_file_that_is_not_audio_is_named(tmp_path):
    with pytest.raises(UserError, match=r"notes\.wav: cannot read"):
        read_audio(write(tmp_path / "notes.wav", "not audio"))


def test_samples_that_are_not_numbers_are_refused(tmp_path):
    soundfile.write(tmp_path / "nan.wav", np.array([0, np.nan]), 16_000, "FLOAT")
    with pytest.raises(UserError, match="NaN"):
        read_audio(tmp_path / "nan.wav")


@pytest.mark.skipif(not shutil.which("sox"), reason="needs the sox program")
def test_each_perturbation_adds_a_changed_copy(caplog):
    changes = [
        Perturbation(speed=0.8),
        Perturbation(tempo=1.08),
        Perturbation(gain=-10),
        Perturbation(reverb=50),
    ]
    utterances = [Utterance("u", str(DATA / "speech.wav"), "s")]
    (copies,) = extract_features([utterances], FeatureConfig(perturb=changes), jobs=1, allow_pipes=False)
    original, slow, quick, quiet, echoing = (each.matrix for each in copies)
    assert len(slow) == pytest.approx(len(original) / 0.8, rel=0.02)
    assert len(quick) == pytest.approx(len(original) / 1.08, rel=0.02)
    assert np.median(quiet - original) == pytest.approx(-np.log(10), abs=0.01)
    assert np.abs(echoing - original).mean() > 0.05
    assert not caplog.records
