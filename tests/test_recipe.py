"""Every stage through run.sh, on a tiny corpus cut from the demo's."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from praatio import textgrid

from conftest import CONFIG, DATA, DEMO, LEAK, ROOT, rehear, run_sh, write, write_tone
from rehear import Recognizer
from rehear.acoustic.model import load_acoustic_model
from rehear.formats.datadir import load_data_dir, save_data_dir
from rehear.formats.nbest import read_nbest
from rehear.formats.tables import read_table


def test_every_stage_leaves_its_files(finished):
    expected = [f"data/dev/{name}" for name in ("wav.scp", "text", "utt2spk", "spk2utt", "utt2dur")]
    assert all((finished.work / path).is_file() for path in expected)
    assert (
        len(list(finished.work.glob("dump/*/feats.scp")))
        == len(list(finished.work.glob("dump/*/cmvn.ark")))
        == 3
    )
    expected = [
        f"{model}/{name}"
        for model in ("am", "nlm", "nlm_tuned")
        for name in ("model.safetensors", "log", "curves.png")
    ]
    expected += [
        f"{kind}/test/{name}" for kind in ("greedy", "decode", "rescore") for name in ("text", "result.txt")
    ]
    assert [path for path in expected if not (finished.exp / path).is_file()] == []
    assert finished.output.stdout.strip() == (finished.exp / "RESULTS.md").read_text().strip()


def test_the_results_are_what_the_score_command_gives(finished):
    results = json.loads((finished.exp / "results.json").read_text())
    assert results["seconds"]["4"] > 0
    for kind, folder in [("greedy", "greedy"), ("first_pass", "decode"), ("rescored", "rescore")]:
        scored = rehear(
            "score", finished.work / "data/test/text", finished.exp / folder / "test/text", "--json"
        )
        assert results["sets"]["test"][kind] == json.loads(scored.stdout)
    dev = results["sets"]["dev"]
    assert dev["oracle"]["wer"] <= dev["rescored"]["wer"] <= dev["first_pass"]["wer"]


def test_audio_too_short_for_a_frame_stays_in_the_test_set(finished):
    lists = {nbest.id: nbest for nbest in read_nbest(finished.exp / "decode/test/nbest.jsonl")}
    assert lists.keys() == read_table(finished.work / "data/test/text").keys()
    assert [(each.text, set(each.scores)) for each in lists["blip"].hyps] == [
        ("", {"am", "ngram", "blanks", "unknown"})
    ]


def test_lm_text_is_normalised_and_free_of_test_sentences(finished):
    assert (finished.work / "data/text/book.txt").read_text().splitlines()[:2] == [
        "IT WAS A DARK NIGHT",
        "MISTER BROWN HAD ZERO HATS",
    ]
    assert "left out 5 line(s)" in finished.output.stderr


def test_a_second_run_skips_every_stage_even_in_a_moved_folder(project):
    assert project.run().stderr.count("skipped") == 11


def test_a_rescoring_setting_reruns_only_stages_9_and_10(project):
    assert project.made("--set", "rescore.weights.nlm=0.3") == [
        "tuning/rescore",
        "rescore/dev",
        "rescore/test",
        "score",
        "report",
    ]
    assert (project.work / "exp/tiny+rescore.weights.nlm=0.3/am").resolve() == (project.exp / "am").resolve()


def test_lm_changes_keep_the_features_and_the_acoustic_model(project, tmp_path):
    assert project.made("--set", "ngram.order=2", "--stop-stage", "4") == ["lang/ngram"]
    own = write(tmp_path / "own.txt", "call the zookeeper\n")
    flags = ["--set", f"text.files={own}", "--stop-stage", "4"]
    assert project.made(*flags) == ["data/text", "lang/vocabulary", "lang/ngram", "lang/lexicon"]
    write(own, "Call the zookeeper!\n")
    assert project.made(*flags) == ["data/text"]  # and it comes out the same


def test_a_moved_corpus_retrains_nothing(project, tmp_path):
    project.recipe = shutil.copytree(project.recipe, tmp_path / "moved", copy_function=shutil.copy)
    shutil.copytree(DEMO / "train", project.recipe / "audio")
    scp = project.recipe / "train/wav.scp"
    write(scp, scp.read_text().replace(str(DEMO / "train"), "../audio"))
    made = project.made("--stop-stage", "7")
    assert "feats/train" in made
    assert all(name.startswith(("data/", "feats/")) for name in made)


def test_hand_edits_of_a_data_dir_are_seen_and_kept(project):
    text = project.work / "data/test/text"
    edited = text.read_text().replace(LEAK.upper(), LEAK.upper() + " eleven!")
    write(text, edited)
    made = project.made()
    assert "score" in made
    assert "am" not in made
    assert "ELEVEN" in (project.exp / "rescore/test/result.txt").read_text()
    assert text.read_text() == edited


def test_a_data_dir_of_the_users_own_is_taken_as_it_is(project):
    own = project.work / "data/test"
    utterances = [replace(each, text="MINE") for each in load_data_dir(own)[1:3]]
    own.unlink()
    save_data_dir(own, utterances, {})
    project.run("--stop-stage", "2")
    assert len(read_table(project.exp / "feats/test/feats.scp")) == 2
    assert not own.is_symlink()


def test_a_recipe_of_plain_paths_gets_its_own_name_and_never_takes_other_data_dirs(tmp_path):
    utterances = load_data_dir(DEMO / "dev")
    for place, name in enumerate(["train", "clean", "dev", "text"]):
        save_data_dir(tmp_path / "calls/data" / name, utterances[place : place + 1], {})
    write(tmp_path / "calls/recipe.yaml", "train: data/clean\ndev: data/dev\n")
    run_sh("--recipe", ".", "--stop-stage=1", cwd=tmp_path / "calls")
    made = tmp_path / "calls/exp/calls/data"
    assert list(read_table(made / "train/text")) == [utterances[1].id]
    assert (made / "text/transcripts.txt").exists()
    assert list(read_table(tmp_path / "calls/data/train/text")) == [utterances[0].id]


def test_the_search_is_tuned_after_an_utterance_is_dropped_from_dev(project):
    for name in ("text", "segments", "utt2spk"):
        path = project.work / "data/dev" / name
        write(path, path.read_text().partition("\n")[2])
    assert "tuning/decode" in project.made("--stage=5", "--stop-stage=5")


def test_force_trains_anew_beside_the_old_model_and_a_seed_repeats_it(project):
    old = (project.exp / "am").resolve()
    assert project.made("--stage", "4", "--stop-stage", "4", "--force") == ["am"]
    assert (project.exp / "am").resolve() != old
    assert (project.exp / "am/model.safetensors").read_bytes() == (old / "model.safetensors").read_bytes()


def test_edited_code_reruns_its_artefact_only_inside_the_range(project, tmp_path):
    shutil.copytree(ROOT / "pipeline", tmp_path / "pipeline")
    with (tmp_path / "pipeline/rehear/acoustic/conformer.py").open("a") as source:
        source.write("\nEDITED = True\n")
    edited = {"env": {"PYTHONPATH": str(tmp_path / "pipeline")}}
    assert project.made("--stage", "6", **edited) == []
    assert project.made("--stop-stage", "4", **edited) == ["am"]


def test_two_runs_at_once_make_an_artefact_once(project):
    command = [ROOT / "run.sh", *project.flags(), "--set", "am.seed=1", "--stop-stage", "4"]
    environment = os.environ | {"REHEAR_PYTHON": sys.executable}
    runs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) for _ in range(2)]
    logs = "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert logs.count("making am\n") == 1


def test_a_late_start_names_the_stage_to_run_first(finished, tmp_path):
    flags = ["--recipe", finished.recipe, "--workdir", tmp_path]
    assert "run stage 1 first" in run_sh(*flags, "--stage", "4", ok=False).stderr
    rehear("stage", "prepare", *flags)
    assert "run stage 2 first" in rehear("stage", "4", *flags, ok=False).stderr


def test_phones_decode_to_words_of_the_lexicon(project):
    project.run("--set", "units.phones=true", "--set", "nlm=null", "--tag", "phones")
    folder = project.work / "exp/phones"
    lists = read_nbest(folder / "decode/dev/nbest.jsonl")
    heard = {word for nbest in lists for each in nbest.hyps for word in each.text.split()}
    assert heard
    assert heard <= read_table(folder / "lang/vocabulary/words.txt").keys()
    assert list(json.loads((folder / "results.json").read_text())["sets"]["dev"]) == [
        "greedy",
        "first_pass",
        "oracle",
    ]


def test_every_option_of_the_second_pass_together(project, tmp_path):
    names = write(tmp_path / "names.txt", "Anna Abbott\nZyx\n")
    settings = ["units.phones=true", "nlm.backward=true", "redecode.samples=3000", "bias.compare=true"]
    settings += ["am.crf=true", "am.word_ends=true", "am.centre=true", "am.pool_bins=2"]
    project.run(*(f"--set={each}" for each in settings), "--bias", names, "--tag", "all")
    folder = project.work / "exp/all"
    passes = json.loads((folder / "results.json").read_text())["sets"]["test"]
    assert list(passes) == [
        "greedy",
        "no_list",
        "first_pass",
        "redecoded",
        "rescored_blind",
        "rescored",
        "oracle",
    ]
    assert "rescored, ignoring bias" in (folder / "RESULTS.md").read_text().split("B-WER")[-1]
    assert "<sampled>" in json.loads((folder / "lang/ngram_sampled/weights.json").read_text())
    assert next(read_nbest(folder / "nlm_scores/dev/nbest.jsonl")).hyps[0].scores.keys() >= {
        "nlm_backward",
        "spelling",
        "bias",
    }
    rehear(
        "transcribe", "--model", folder, "--bias", names, folder / "data/test", "--out", tmp_path / "a.JSONL"
    )
    heard = {each.id: each for each in read_nbest(tmp_path / "a.JSONL")}
    assert {key: each.best_text for key, each in heard.items()} == read_table(folder / "rescore/test/text")
    for nbest in read_nbest(folder / "nlm_scores/test/nbest.jsonl"):
        scores = {each.text: each.scores for each in heard[nbest.id].hyps}
        assert scores[nbest.best_text] == pytest.approx(nbest.hyps[0].scores, abs=0.05)


def test_other_speakers_lists_change_nothing_for_one_who_has_none(project, tmp_path):
    said = read_table(project.work / "data/dev/text")
    records = [json.dumps({"id": key, "phrases": text.split()}) for key, text in list(said.items())[1:]]
    project.run("--tag", "plain")
    project.run("--bias", write(tmp_path / "lists.jsonl", "\n".join(records)), "--tag", "listed")
    for part in ("tuning/decode", "tuning/rescore"):
        plain, listed = (
            json.loads((project.work / "exp" / tag / part / "weights.json").read_text())
            for tag in ("plain", "listed")
        )
        assert plain.items() <= listed.items()
    plain, listed = (
        read_table(project.work / "exp" / tag / "rescore/dev/text") for tag in ("plain", "listed")
    )
    assert plain[next(iter(said))] == listed[next(iter(said))]


def test_a_users_arpa_and_lexicon_lead_the_search(project, tmp_path):
    rehear(
        "ngram", write(tmp_path / "text", "call mr. well-known\n"), "--exact", "--out", tmp_path / "lm.arpa"
    )
    lexicon = write(
        tmp_path / "lexiconp.txt",
        "!SIL 1.0 SIL\n<UNK> 1.0 SPN\ncall 1.0 a\ncall 0.5 e\nnew 1.0 t\nwi-fi 1 a\n",
    )
    settings = ["units.phones=true", "nlm=null", f"ngram.file={tmp_path}/lm.arpa", f"text.lexicon={lexicon}"]
    assert "left out wi-fi" in project.run(*(f"--set={each}" for each in settings), "--tag", "own").stderr
    lines = (project.work / "exp/own/lang/lexicon/lexicon.txt").read_text().splitlines()
    assert {"CALL a", "CALL e", "NEW t"} < set(lines)
    lists = read_nbest(project.work / "exp/own/decode/dev/nbest.jsonl")
    heard = {word for nbest in lists for each in nbest.hyps for word in each.text.split()}
    assert "CALL" in heard <= {"CALL", "MISTER", "NEW"}
    assert "NEW" in Recognizer(project.work / "exp/own", [tmp_path / "lm.arpa"])._passes.decoder._words


@pytest.mark.skipif(not shutil.which("sox"), reason="needs the sox program")
def test_the_sox_config_trains_on_copies_starting_from_another_model(project, tmp_path):
    config = write(tmp_path / "perturbed.yaml", f"extends: demo_sox.yaml\n{CONFIG}")
    flags = [
        "--config",
        config,
        "--set",
        f"am.init_from={project.exp}",
        "--set",
        "am={window: 32, lr: 1e-9}",
        "--tag",
        "sox",
    ]
    assert project.made(*flags, "--set", "ngram=null", "--stop-stage", "4") == ["feats/train", "am"]
    assert len(read_table(project.work / "exp/sox/feats/train/feats.scp")) == 3 * 24
    source, ours = (load_acoustic_model(each / "am") for each in (project.exp, project.work / "exp/sox"))
    torch.testing.assert_close(ours.state_dict(), source.state_dict(), atol=1e-5, rtol=0)
    flags += ["--set", "am={centre: true, layers: 3}", "--stage=4", "--stop-stage=4"]
    assert "set am.centre=false am.layers=2" in project.run(*flags, ok=False).stderr


def test_training_ends_without_a_librarys_report_of_leaks(finished):
    assert "making am" in finished.output.stderr
    assert "nanobind" not in finished.output.stderr


def test_a_config_that_needs_sox_says_so_at_once(tmp_path):
    error = rehear(
        "stage", "plan", "--config", "demo_sox", "--workdir", tmp_path, ok=False, env={"PATH": ""}
    ).stderr
    assert "needs the `sox` program" in error


def test_align_writes_a_plot_a_ctm_and_a_textgrid(finished, tmp_path):
    rehear("align", "--model", finished.exp, DATA / "speech.wav", DATA / "speech.txt", "--out", tmp_path)
    words = (DATA / "speech.txt").read_text().upper().split()
    ctm = [line.split() for line in (tmp_path / "speech.ctm").read_text().splitlines()]
    assert [row[4] for row in ctm] == words
    tier = textgrid.openTextgrid(str(tmp_path / "speech.TextGrid"), False).getTier("words")
    assert [(f"{each.start:.2f}", each.label) for each in tier.entries] == [(row[2], row[4]) for row in ctm]
    assert (tmp_path / "speech.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--stag", "1"], "unknown flag '--stag'"),
        (["--stage"], "needs a value"),
        (["--stage", "$(x)"], "needs a number"),
        (["--stage", "5", "--stop-stage=4"], "comes after"),
        (["--set", "am.epocs=1"], "did you mean 'epochs'"),
        (["--recipe", "dictaton"], "did you mean 'dictation'"),
        (["--set", "text.files=nowhere.txt"], "nowhere.txt: not found"),
        (["--model", "exp/typo"], "not an experiment folder"),
    ],
)
def test_a_mistake_stops_the_run_before_any_stage(tmp_path, flags, message):
    assert message in run_sh(*flags, cwd=tmp_path, ok=False).stderr
    assert not list(tmp_path.iterdir())


def test_help_lists_the_flags():
    assert "--stop-stage M" in rehear("run", "--help").stdout


def test_align_does_not_take_a_whole_table_for_one_transcript(finished, tmp_path):
    table, flags = write(tmp_path / "text", "u1 ONE\nu2 TWO\n"), ["--model", finished.exp, "--out", tmp_path]
    assert (
        "no line starts with"
        in rehear("align", write_tone(tmp_path / "u3.wav"), table, *flags, ok=False).stderr
    )
