import os
import subprocess
import sys
import zipfile

import pytest
import soundfile

from conftest import DATA, ROOT, rehear, write, write_tone
from rehear.errors import UserError
from rehear.formats.audio import read_audio, read_utterances
from rehear.formats.audio_folders import load_transcribed
from rehear.formats.datadir import load_data_dir, save_data_dir
from rehear.formats.tables import read_table

DEMO = ROOT / "egs/dictation/corpus"


def utility(name, *arguments):
    environment = os.environ | {"REHEAR_PYTHON": sys.executable}
    return subprocess.run(
        [ROOT / "utils" / name, *arguments], env=environment, capture_output=True, text=True
    )


def test_validate_names_the_repair_and_fix_keeps_the_old_files(tmp_path):
    for name in "ab":
        write_tone(tmp_path / f"{name}.wav")
    write(tmp_path / "wav.scp", "b b.wav\na a.wav\nb b.wav\nc c.wav\n")
    text = write(tmp_path / "text", "z stray\r\nb two\r\na one\r\n").read_bytes()
    write(tmp_path / "utt2spk", "a s\nb s\nc t\n")
    assert "appears twice" in utility("validate_data_dir.sh", tmp_path).stderr
    assert "kept 2 of 4" in utility("fix_data_dir.sh", tmp_path).stdout
    assert "2 utterances, 1 speakers" in utility("validate_data_dir.sh", tmp_path).stdout
    assert [(tmp_path / name).read_text() for name in ("wav.scp", "spk2utt")] == [
        "a a.wav\nb b.wav\n",
        "s a b\n",
    ]
    assert (tmp_path / ".backup/1/text").read_bytes() == text
    write(tmp_path / "text", "q other ids\n")
    assert f"rehear data fix {tmp_path}" in rehear("data", "validate", tmp_path, ok=False).stderr
    assert "nothing was changed" in rehear("data", "fix", tmp_path, ok=False).stderr


def test_subsets_combine_with_whole_recordings_and_never_overwrite(tmp_path):
    assert utility("subset_data_dir.sh", DEMO / "dev", "5", tmp_path / "five").returncode == 0
    rehear(
        "data", "subset", "--spk-list", write(tmp_path / "who", "john096\n"), DEMO / "test", tmp_path / "john"
    )
    write(tmp_path / "whole/wav.scp", f"speech {DATA / 'speech.wav'}")
    write(tmp_path / "whole/text", "speech hello")
    parts = [tmp_path / name for name in ("five", "john", "whole", "five")]
    assert utility("combine_data.sh", tmp_path / "all", *parts).returncode == 0
    assert len(load_data_dir(tmp_path / "all")) == 5 + 55 + 1
    assert read_table(tmp_path / "all/segments")["speech"] == "speech 0 -1"
    assert "not empty" in rehear("data", "combine", *parts, ok=False).stderr


def test_a_folder_of_audio_needs_a_transcript_for_each_file(tmp_path):
    for name in ("a.wav", "b.flac", "c.wav"):
        write_tone(tmp_path / name)
    write(tmp_path / "a.lab", "Привет,\nмир")
    write(tmp_path / "x.trans.txt", "b second")
    with pytest.raises(UserError, match=r"1 audio file.* \(c.wav\)"):
        load_transcribed(tmp_path)
    write(tmp_path / "c.wav.txt", "")
    assert [each.text for each in load_transcribed(tmp_path)] == ["Привет, мир", "second", ""]


def test_linked_folders_of_audio_are_read_once_and_hidden_ones_not_at_all(tmp_path):
    for name in ("in/ann/a.wav", "else/b.wav", "in/.Trash/c.wav"):
        write(write_tone(tmp_path / name).with_suffix(".txt"), "hi")
    (tmp_path / "in/bob").symlink_to(tmp_path / "else")
    (tmp_path / "else/back").symlink_to(tmp_path / "in")
    assert [(each.id, each.speaker) for each in load_transcribed(tmp_path / "in")] == [
        ("a", "ann"),
        ("b", "bob"),
    ]


@pytest.mark.parametrize("kind", ["wav", "flac", "ogg", "mp3", "aiff"])
def test_audio_that_is_cut_short_is_refused(tmp_path, kind):
    samples, rate = soundfile.read(DATA / "speech.wav")
    soundfile.write(path := tmp_path / f"a.{kind}", samples.repeat(3), rate)
    assert len(read_audio(path)) == 3 * len(samples)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(UserError, match=f"a.{kind}"):
        read_audio(path)


def test_the_wheel_runs_the_recipe_without_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    rehear("run", "--stop-stage", 1, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
    assert str(tmp_path / "site") in (tmp_path / "data/dev/wav.scp").read_text()
    assert (tmp_path / "site/rehear/report/templates/report.js").is_file()


def test_a_segment_may_name_its_channel(tmp_path):
    soundfile.write(tmp_path / "call.wav", [[0.25, -0.5]] * 1600, 16_000)
    write(tmp_path / "wav.scp", "call call.wav\n")
    write(tmp_path / "segments", "a call 0 -1 0\nb call 0 -1 1\nc call 0 -1\nd call 0 -1 2\n")
    save_data_dir(tmp_path / "copy", load_data_dir(tmp_path), {})
    samples = read_utterances(load_data_dir(tmp_path / "copy"))
    assert [next(samples)[0] for _ in "abc"] == [0.25, -0.5, -0.125]
    with pytest.raises(UserError, match="names channel 2"):
        next(samples)
