import json

import numpy as np
import pytest

from conftest import rehear, write
from rehear.formats.nbest import Hypothesis, Nbest
from rehear.report.errors import describe_errors
from rehear.rescore.choice import rank
from rehear.search.first_pass import tune_first_pass
from rehear.tuning.weights import tune_weights


def score(tmp_path, reference, hypothesis, *flags, **options):
    return rehear(
        "score", write(tmp_path / "ref", reference), write(tmp_path / "hyp", hypothesis), *flags, **options
    )


def test_errors_are_pooled_with_empty_and_missing_utterances(tmp_path):
    result = score(tmp_path, "a A B C D\nb\nc E F\n", "b X\na A Z C D\n", "--json")
    expected = {"errors": 4, "words": 6, "substitutions": 1, "deletions": 2, "insertions": 1}
    scored = json.loads(result.stdout)
    low, high = scored.pop("interval")
    assert scored == pytest.approx(expected | {"wer": 400 / 6, "cer": 50.0})
    assert low < scored["wer"] < high
    assert "1 utterance(s) have no hypothesis" in result.stderr


def test_text_is_normalised_unless_exact(tmp_path):
    pair = "a Don’t call 2 times.\n", "a DON'T CALL TWO TIMES\n"
    assert score(tmp_path, *pair).stdout.startswith("%WER 0.00 [ 0 / 4,")
    assert score(tmp_path, *pair, "--exact").stdout.startswith("%WER 100.00 [ 4 / 4,")


def test_mistakes_get_one_message(tmp_path):
    assert "no id is in both" in score(tmp_path, "a X\n", "b X\n", ok=False).stderr
    assert "nowhere: No such file" in rehear("score", tmp_path / "nowhere", tmp_path / "hyp", ok=False).stderr


def test_scoring_imports_no_torch(tmp_path):
    imports = score(tmp_path, "a X\n", "a X\n", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "jiwer" in imports
    assert "torch" not in imports


def test_result_txt_aligns_words_and_counts_by_speaker():
    references, speakers = {"u1": "CALL ANNA LEE NOW", "u2": "GO"}, {"u1": "ann", "u2": "bob"}
    lines = describe_errors(references, {"u1": "CALL HANNAH LEE", "u2": "GO ON"}, speakers)
    assert lines[0].startswith("%WER 60.00 [ 3 / 5, 1 ins, 1 del, 1 sub ]")
    assert "| ann     |     4 |    1 |    1 |    0 |   50.00 |" in lines
    assert {"REF: CALL ANNA   LEE NOW", "HYP: CALL HANNAH LEE ***", "REF: GO ***"} <= set(lines)


def test_tuning_finds_the_useful_score_and_respects_fixed_weights(random):
    def hypothesis(wrong):
        scores = {
            "am": -wrong + 2 * random.normal(),
            "nlm": -wrong + random.normal() / 2,
            "ngram": 3 * random.normal(),
        }
        return Hypothesis(text=" ".join(["X"] * wrong + ["A"] * (4 - wrong)), scores=scores)

    lists = [Nbest(id=str(n), hyps=[hypothesis(wrong) for wrong in range(3 + n % 3)]) for n in range(300)]
    references, start = (
        {nbest.id: "A A A A" for nbest in lists},
        {"am": 1.0, "ngram": 1.0, "nlm": 0.0, "words": 0.0},
    )
    tuned = tune_weights([*lists, Nbest(id="0", hyps=[])], references, start)
    right = [
        np.mean([rank(nbest, weights).best_text == "A A A A" for nbest in lists])
        for weights in (start, tuned)
    ]
    assert right[0] < 0.5 < 0.85 < right[1]
    assert tuned["am"] == 1
    assert tune_weights(lists, references, start, fixed=["ngram"])["ngram"] == 1
    assert rank(Nbest(id="empty", hyps=[]), tuned).best_text == ""


def test_tuning_is_not_held_by_a_hypothesis_that_the_search_no_longer_finds():
    def hypothesis(text, am, ngram, blanks):
        return Hypothesis(text=text, scores={"am": am, "ngram": ngram, "blanks": blanks})

    def decode(weights):
        """The blank bonus that would rank the right text first also loses it."""
        rival = hypothesis("A A", -1.5, -1, 2) if weights["blanks"] < 0 else hypothesis("A B", -1, 0, 1)
        found = [hypothesis("B B", 0, -1, 1), rival]
        found.sort(key=lambda each: -sum(weights[name] * score for name, score in each.scores.items()))
        return [Nbest(id=key, hyps=found) for key in references]

    references = dict.fromkeys(map(str, range(30)), "A A")
    assert decode(tune_first_pass(decode, references, {}))[0].best_text == "A B"


def test_tuning_steps_back_from_a_weight_at_which_the_search_loses_the_right_text():
    def decode(weights):
        """The n-gram ranks the right text first from a weight of 1, and prunes it from 1.4."""
        tried.append(weights["ngram"])
        found = [Hypothesis(text="B B", scores={"am": 0, "ngram": -1})]
        if weights["ngram"] < 1.4:
            found.append(Hypothesis(text="A A", scores={"am": -1, "ngram": 0}))
        else:
            found = [Hypothesis(text="B B B", scores={"am": 0, "ngram": -1})]
        found.sort(key=lambda each: -sum(weights[name] * score for name, score in each.scores.items()))
        return [Nbest(id=key, hyps=found) for key in references]

    references, tried = dict.fromkeys(map(str, range(30)), "A A"), []
    tuned = tune_first_pass(decode, references, {})
    assert tried[1] >= 1.4
    assert decode(tuned)[0].best_text == "A A"
