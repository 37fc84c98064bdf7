import json
import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from conftest import rehear, write
from rehear import Hypothesis, Nbest, Rescorer, UserError
from rehear.formats.foreign_nbest import open_nbest
from rehear.formats.nbest import BiasSpan, write_nbest
from rehear.formats.tables import read_table, write_table
from rehear.metrics.significance import bootstrap_interval, compare
from rehear.rescore.choice import rank, tune_second_pass

COLOURS, THINGS = ["RED", "BLUE", "GREEN", "PINK"], ["HAT", "CAR", "DOOR", "CUP", "BAG"]
SENTENCES = [f"THE {colour} {thing} IS {colour}" for colour, thing in product(COLOURS, THINGS)]
LISTS = {"u-1": [("THE RED HAT IZ RED", -4.0), ("THE RED HAT IS RED", -4.5), ("", -90.0)], "u2": [("", -1.0)]}


def nbest(*hyps, key="u"):
    return Nbest(id=key, hyps=[Hypothesis(text=text, scores={"am": score}) for text, score in hyps])


@pytest.fixture(scope="module")
def lms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lms")
    text = write(folder / "text.txt", "\n".join([*SENTENCES, "CALL [contact: BOB]", "CALL AN"] * 30).lower())
    other, dev = (
        write(folder / "other.txt", "something else entirely\n" * 50),
        write(folder / "dev.txt", "\n".join(SENTENCES)),
    )
    rehear("ngram", text, "--order", 2, "--out", folder / "lm.arpa")
    shape = [
        "nlm.cells=32",
        "nlm.width=32",
        "nlm.lr=0.02",
        "nlm.repeat_dropout=0",
        "nlm.readings=30",
        "nlm.max_repeats=40",
    ]
    flags = ["--fine-tune", text, "--dev", dev, "--out", folder / "nlm", *(f"--set={each}" for each in shape)]
    rehear("nlm", other, *flags, "--minutes", 5)
    return folder


def write_espnet(folder, lists):
    for place, (key, hyps) in enumerate(lists.items()):
        for number, (text, score) in enumerate(hyps, 1):
            part = folder / f"logdir/output.{place}/{number}best_recog"
            write(part / "text", f"{key} {text}\n")
            write(part / "score", f"{key} tensor({score}, device='cuda:0')\n")
    return folder


def write_kaldi(folder, lists):
    rows = {f"{key}-{number}": hyp for key, hyps in lists.items() for number, hyp in enumerate(hyps, 1)}
    write_table(folder / "text", {key: text for key, (text, _) in rows.items()})
    write_table(folder / "ac_cost", {key: str(-score) for key, (_, score) in rows.items()})
    write_table(folder / "lm_cost", dict.fromkeys(rows, "2.5"))
    return folder


def write_ours(path, lists):
    write_nbest(path, [nbest(*hyps, key=key) for key, hyps in lists.items()])
    return path


@pytest.mark.parametrize("writer", [write_espnet, write_kaldi, write_ours])
def test_every_kind_of_list_is_read_in_order_and_rescored(lms, tmp_path, writer):
    long = {"u3": [(f"W{number}", -50.0 * number) for number in range(12)]}
    path = writer(tmp_path / "lists", LISTS | long)
    assert {
        each.id: [(h.text, h.scores["am"]) for h in each.hyps] for each in open_nbest(path)
    } == LISTS | long
    log = rehear(
        "rescore", path, "--lm", lms / "lm.arpa", "--lm", lms / "nlm", "--out", tmp_path / "out"
    ).stderr
    assert read_table(tmp_path / "out") == {"u-1": "THE RED HAT IS RED", "u2": "", "u3": "W0"}
    assert "P99" in log


def test_faulty_lists_are_refused_with_the_cause(tmp_path):
    folder = write_espnet(tmp_path / "espnet", LISTS)
    write(folder / "logdir/output.0/2best_recog/score", "u-1 tensor(nan)")
    twice = write(tmp_path / "twice", '{"id": "u", "hyps": []}\n' * 2)
    no_am = write(tmp_path / "no_am", '{"id": "u", "hyps": [{"text": "A", "scores": {"acoustic": 1}}]}')
    faults = {
        folder: "finite number",
        tmp_path: "expected nbest.jsonl",
        twice: ":2: a second list",
        no_am: "'am'",
    }
    for path, message in faults.items():
        with pytest.raises(UserError, match=message):
            list(open_nbest(path))


def test_the_trained_lm_sees_further_than_the_ngram_and_needs_no_torch(lms):
    perplexities = [
        json.loads(rehear("perplexity", lms / lm, lms / "dev.txt", "--json").stdout)["perplexity"]
        for lm in ("nlm", "lm.arpa")
    ]
    assert perplexities[0] < 0.85 * perplexities[1]
    program = "import rehear, sys; rehear.Rescorer.load(sys.argv[1]); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, lms / "nlm"]).returncode == 0


def test_training_never_overwrites_other_work(lms):
    flags = [lms / "other.txt", "--dev", lms / "dev.txt", "--out", lms / "nlm"]
    assert "holds other work" in rehear("nlm", *flags, ok=False).stderr


def test_tuned_weights_fit_any_scale_and_are_saved_for_later(lms, tmp_path, random):
    lists = {
        f"u{number}": [(right.rpartition(" ")[0] + " " + colour, 100 * random.normal()) for colour in COLOURS]
        for number, right in enumerate(SENTENCES)
    }
    path, references = write_ours(tmp_path / "lists", lists), dict(zip(lists, SENTENCES, strict=True))
    write_table(tmp_path / "ref", references)
    flags = [path, "--lm", lms / "nlm", "--out", tmp_path / "out"]
    rehear("rescore", *flags)
    assert read_table(tmp_path / "out") != references
    for more in (["--tune", path, tmp_path / "ref"], ["--weights", tmp_path / "out.weights.json"]):
        (tmp_path / "out").unlink()
        rehear("rescore", *flags, *more)
        assert read_table(tmp_path / "out") == references
    assert (
        "tuned with other LMs" in rehear("rescore", *flags, *more, "--lm", lms / "lm.arpa", ok=False).stderr
    )


@pytest.mark.parametrize("lm", ["nlm", "lm.arpa"])
def test_unknown_words_do_not_win_and_hypotheses_keep_their_case(lms, lm):
    rescored = Rescorer.load(lms / lm).rescore(
        nbest(("Zq xj vvk.", -1), ("The red hat is red.", -1), ("Zq xj vvk.", -1))
    )
    assert [each.text for each in rescored.hyps] == ["The red hat is red.", "Zq xj vvk.", "Zq xj vvk."]
    assert Rescorer.load(lms / lm).rescore(nbest()).hyps == []


@pytest.mark.parametrize("lm", ["nlm", "lm.arpa"])
def test_a_listed_name_survives_in_another_recognisers_list(lms, lm):
    rescorer, heard = Rescorer.load(lms / lm), nbest(("Call Aoife.", -1), ("call an", -3))
    assert rescorer.rescore(heard).best_text == "call an"
    best = rescorer.rescore(heard, bias=["aoife"]).hyps[0]
    assert (best.text, best.spans[0].start) == ("Call Aoife.", 1)


def test_a_few_false_alarms_on_dev_do_not_switch_bias_off():
    span = BiasSpan(start=0, stop=1, score=-5, token="<contact>", share=0)
    hyps = [
        Hypothesis(text="ANN", scores={"am": -1, "ngram": -1, "bias": 9}, spans=[span]),
        Hypothesis(text="AND", scores={"am": -0.5, "ngram": -1, "bias": 0}),
    ]
    given = {"am": 1.0, "ngram": 0.3, "words": 0.0}
    assert tune_second_pass([Nbest(id="u", hyps=hyps)], {"u": "AND"}, [], given)["bias"] == 0.3


def test_the_boost_is_tuned_on_the_lists_of_the_dev_speakers(lms, tmp_path):
    dev = {f"bob-{number}": [("CALL AN", -1.0), ("CALL AOIFE", -9.0)] for number in range(30)}
    write_table(tmp_path / "ref", dict.fromkeys(dev, "CALL AOIFE"))
    phrases = [{"text": "Aoife", "weight": 100}]
    records = (json.dumps({"id": speaker, "phrases": phrases}) + "\n" for speaker in ("ann", "bob"))
    flags = ["--tune", write_ours(tmp_path / "dev", dev), tmp_path / "ref", "--out", tmp_path / "out"]
    flags += ["--lm", lms / "lm.arpa", "--bias", write(tmp_path / "bias", "".join(records))]
    rehear("rescore", write_ours(tmp_path / "test", {"ann-1": dev["bob-1"]}), *flags)
    assert read_table(tmp_path / "out") == {"ann-1": "CALL AOIFE"}


def test_lms_see_a_class_token_or_a_stand_in_that_a_likely_name_may_beat(lms):
    def score(name, token, kept=-7):
        span = BiasSpan(start=1, stop=1 + len(name.split()), score=kept, token=token, share=-3)
        heard = Nbest(
            id="u", hyps=[Hypothesis(text=f"CALL {name}", scores={"am": 0, "bias": 2}, spans=[span])]
        )
        return rescorer.add_scores(heard).hyps[0].scores["nlm"]

    rescorer = Rescorer.load(lms / "nlm")
    as_class = rescorer.add_scores(nbest(("CALL <contact>", 0))).hyps[0].scores["nlm"]
    assert score("ZED KIM", "<contact>") == score("RED", "<contact>") == pytest.approx(as_class - 3)
    assert score("ZED KIM", "<song>") == score("QUX", "<song>") != score("RED", "<contact>")
    as_words = rescorer.add_scores(nbest(("CALL RED", 0))).hyps[0].scores["nlm"]
    assert score("RED", "<song>", -40) == pytest.approx(as_words + 2, abs=0.05)
    assert score("RED", "<song>", 40) == score("QUX", "<song>", 40)


def test_splicing_finds_the_best_of_all_combinations_of_changes_that_lie_apart(random):
    def hypothesis(choices):
        words = [word for place, choice in enumerate(choices) for word in [*options[place][choice], *"abcd"]]
        scores = {name: sum(each[range(5), choices]) for name, each in worth.items()}
        return Hypothesis(text=" ".join(words), scores=scores)

    options = [[[f"X{place}"], [], [f"Y{place}", f"Z{place}"]] for place in range(5)]
    for _ in range(20):
        worth, weights = (
            {"am": random.normal(size=(5, 3)), "nlm": random.normal(size=(5, 3))},
            {"am": 1, "nlm": 2},
        )
        everything = list(product(range(3), repeat=5))
        heard = Nbest(id="u", hyps=[hypothesis(each) for each in everything if np.count_nonzero(each) < 2])
        best = rank(Nbest(id="u", hyps=list(map(hypothesis, everything))), weights).hyps[0]
        ranked = rank(heard, weights | {"splice": 1})
        assert ranked.best_text == best.text
        assert ranked.hyps[0].scores == pytest.approx(best.scores, abs=2e-3)
        assert sorted(each.text for each in ranked.hyps) == sorted(
            {best.text, *(each.text for each in heard.hyps)}
        )


def test_splicing_carries_phrases_and_times_and_keeps_near_changes_apart():
    def timed(text, am, *starts):
        spans = [
            BiasSpan(start=start, stop=start + 2, score=-1, token="<name>", share=-1) for start in starts
        ]
        times = [(place, place + 1) for place in range(len(text.split()))]
        return Hypothesis(text=text, scores={"am": am}, times=times, spans=spans)

    hyps = [timed("X a b c d Y", 0), timed("AN LEE a b c d Y", 2, 0), timed("X a b c d BO KIM", 1, 5)]
    best = rank(Nbest(id="u", hyps=hyps), {"am": 1, "splice": 1}).hyps[0]
    assert (best.text, best.scores) == ("AN LEE a b c d BO KIM", {"am": 3})
    assert [(span.start, span.stop) for span in best.spans] == [(0, 2), (6, 8)]
    assert len(best.times) == 8
    assert (np.diff(np.ravel(best.times)) >= 0).all()
    assert rank(nbest(("X a Y", 0), ("P a Y", 2), ("X a Q", 1)), {"am": 1, "splice": 1}).best_text == "P a Y"


def test_the_interval_and_the_paired_test_agree_with_theory(random):
    errors, words = random.binomial(10, 0.2, 400), np.full(400, 10)
    half = 1.96 * 10 * errors.std() / 20
    assert bootstrap_interval(errors, words) == pytest.approx(
        (10 * errors.mean() - half, 10 * errors.mean() + half), abs=0.15
    )
    differences = np.array([2, 1, 1, -1, 3, 0, 1, 1])
    exact = np.mean([abs(differences @ signs) >= 8 for signs in product([1, -1], repeat=8)])
    assert compare(differences + 1, np.ones(8, int), words[:8]).p_value == pytest.approx(exact, abs=0.01)
    assert compare(errors, errors, words).p_value == 1


def test_the_score_command_gives_the_oracle_and_a_paired_test(tmp_path):
    ref, lists = (
        write(tmp_path / "ref", "u-1 the red hat is red\nu2 oh\n"),
        write_ours(tmp_path / "lists", LISTS),
    )
    hyp = write(tmp_path / "hyp", "u-1 the red hat iz red\nu2\n")
    result = json.loads(rehear("score", ref, hyp, "--oracle", lists, "--against", ref, "--json").stdout)
    assert [result["wer"], result["oracle"], result["against"]["difference"]] == pytest.approx(
        [200 / 6, 100 / 6, 200 / 6]
    )
    assert result["interval"] == [20, 100]
