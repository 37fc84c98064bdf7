from itertools import pairwise, product

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from conftest import collapse, random_log_probs
from rehear.acoustic.trellis import log_likelihood
from rehear.bias.lists import Phrase
from rehear.ngram.kneser_ney import estimate
from rehear.ngram.model import score_corpus
from rehear.ngram.spelling import Spelling, unknown_correction
from rehear.search.beam import Search
from rehear.search.decoder import Decoder
from rehear.text.units import Units
from rehear.text.vocabulary import build_vocabulary

UNLIMITED = Search(beam=20_000, margin=500.0, lm_weight=0.7, word_bonus=0.4, unknown_bonus=-0.3)
PHONES = Units(("<blank>", "a", "b", "c"), None)
# With a homophone, a word that begins another, and a doubled phone.
PHONE_LEXICON = {
    "A": [("a",)],
    "AB": [("a", "b")],
    "ABBE": [("a", "b")],
    "CC": [("c", "c")],
    "BA": [("b", "a")],
}
PIECES = Units(("<blank>", "▁", "▁A", "A", "B"), "▁")
SPELLINGS = ["A", "AB", "BA"]


def language_model(random, words):
    vocabulary, tokens, _ = build_vocabulary({"a": [" ".join(random.choice(words, 3)) for _ in range(12)]})
    return estimate(tokens["a"], vocabulary, 3)


def lm_score(lm, text):
    return score_corpus(lm.trie, lm.vocabulary.encode_corpus([text])).sum()


def path_scores(log_probs):
    """Every unit sequence, with the scores of all its paths."""
    scores, frames = {}, range(len(log_probs))
    for path in product(range(log_probs.shape[1]), repeat=len(frames)):
        scores.setdefault(collapse(path), []).append(log_probs[frames, path].sum(dtype=float))
    return scores


def readings(phones):
    if not phones:
        yield ()
    for word, (sounds,) in PHONE_LEXICON.items():
        if phones[: len(sounds)] == sounds:
            yield from ((word, *rest) for rest in readings(phones[len(sounds) :]))


@pytest.mark.parametrize("seed", range(12))
def test_on_phones_the_search_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    lm, log_probs = language_model(random, list(PHONE_LEXICON)), random_log_probs(random, 6, 4)
    best, summed, blanks, penalised = {}, {}, {}, path_scores(log_probs - [1e-4, 0, 0, 0])
    for units, scores in path_scores(log_probs).items():
        for words in readings(tuple(PHONES.names[unit] for unit in units)):
            text = " ".join(words)
            best[text] = max(scores) + 0.7 * lm_score(lm, text) + 0.4 * len(words)
            summed[text] = np.logaddexp.reduce(scores)
            blanks[text] = (summed[text] - np.logaddexp.reduce(penalised[units])) / 1e-4  # a derivative
    decoder = Decoder(PHONES, 25, lm, PHONE_LEXICON)
    assert best[decoder.decode(log_probs, UNLIMITED, 1)[0].text] == pytest.approx(
        max(best.values()), abs=1e-4
    )

    hypotheses = decoder.decode(log_probs, UNLIMITED, 10)
    assert len({hypothesis.text for hypothesis in hypotheses}) == 10
    for hypothesis in hypotheses:
        expected = {"am": summed[hypothesis.text], "ngram": lm_score(lm, hypothesis.text)}
        expected["blanks"] = blanks[hypothesis.text]
        assert hypothesis.scores == pytest.approx(expected, abs=2e-3)
    totals = [
        each.scores["am"] + 0.7 * each.scores["ngram"] + 0.4 * len(each.text.split()) for each in hypotheses
    ]
    assert (np.diff(totals) < 2e-3).all()


@pytest.mark.parametrize("seed", range(12))
def test_on_pieces_the_search_equals_brute_force_with_unknown_words(seed):
    random = np.random.default_rng(seed)
    lm, log_probs = language_model(random, SPELLINGS), random_log_probs(random, 5, 5, sharpness=5)
    best, letters = {}, Spelling(lm.vocabulary)
    for units, scores in path_scores(log_probs).items():
        text = PIECES.spell(units)
        unknown = [word for word in text.split() if word not in SPELLINGS]
        spelling = (letters.score(unknown) + unknown_correction(lm.log_unigram)).sum()
        total = (
            max(scores) + 0.7 * (lm_score(lm, text) + spelling) + 0.4 * len(text.split()) - 0.3 * len(unknown)
        )
        best[text] = max(total, best.get(text, -np.inf))
    (found,) = Decoder(PIECES, 25, lm).decode(log_probs, UNLIMITED, 1)
    assert best[found.text] == pytest.approx(max(best.values()), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_with_a_blank_penalty_and_phrases_the_search_equals_brute_force(seed):
    random = np.random.default_rng(seed)
    lm, log_probs = language_model(random, list(PHONE_LEXICON)), random_log_probs(random, 6, 4)
    decoder, search = (
        Decoder(PHONES, 25, lm, PHONE_LEXICON),
        UNLIMITED._replace(blank_penalty=0.9, bias_weight=1.1),
    )
    bias = decoder.compile([Phrase("CC A"), Phrase("BA")])
    boosts = dict(zip([each.text for each in bias.phrases], bias.entries["bias"], strict=True))
    best = {}
    for units, scores in path_scores(log_probs - [0.9, 0, 0, 0]).items():
        for words in readings(tuple(PHONES.names[unit] for unit in units)):
            text = " ".join(words)
            boost = (
                words.count("BA") * boosts["BA"] + list(pairwise(words)).count(("CC", "A")) * boosts["CC A"]
            )
            best[text] = max(scores) + 0.7 * lm_score(lm, text) + 0.4 * len(words) + 1.1 * boost
    assert best[decoder.decode(log_probs, search, 1, bias)[0].text] == pytest.approx(
        max(best.values()), abs=1e-4
    )


def test_past_the_very_best_a_list_brings_up_doubts_in_more_places(random):
    decoder = Decoder(PHONES, 25, language_model(random, list(PHONE_LEXICON)), PHONE_LEXICON)
    log_probs, search = random_log_probs(random, 400, 4, sharpness=6), Search(500, 30.0, 0.7, 0.4)
    exact, varied = (decoder.decode(log_probs, search, 60, exact=count) for count in (60, 5))

    def doubts(hyps):
        first = hyps[0].text.split()
        return {edit.src_pos for each in hyps for edit in Levenshtein.editops(first, each.text.split())}

    assert len({each.text for each in varied}) == 60
    assert {each.text for each in decoder.decode(log_probs, search, 5)} <= {each.text for each in varied}
    assert len(doubts(varied)) > 1.5 * len(doubts(exact))
    for each in varied:
        units = [PHONES.names.index(phone) for word in each.text.split() for phone in PHONE_LEXICON[word][0]]
        assert each.scores["am"] == pytest.approx(
            log_likelihood(log_probs, np.array(units, np.int32)), abs=0.1
        )


def test_on_a_long_utterance_the_list_varies_throughout_and_scores_as_the_full_trellis(random):
    decoder = Decoder(PHONES, 25, language_model(random, list(PHONE_LEXICON)), PHONE_LEXICON)
    log_probs = random_log_probs(random, 400, 4, sharpness=6)
    hypotheses = decoder.decode(log_probs, Search(500, 30.0, 0.7, 0.4), 40)
    assert len({each.text for each in hypotheses}) == 40
    assert len({each.text[: len(hypotheses[0].text) // 2] for each in hypotheses}) > 1
    target = [
        PHONES.names.index(phone) for word in hypotheses[0].text.split() for phone in PHONE_LEXICON[word][0]
    ]
    assert hypotheses[0].scores["am"] == pytest.approx(log_likelihood(log_probs, np.array(target)), abs=0.05)


def test_spellings_share_out_no_more_than_all_probability():
    spelling = Spelling(build_vocabulary({"a": ["AB ABBA BA A ABAB"]})[0])
    words = [
        "".join(letters) for length in range(12) for letters in product("AB?", repeat=length) if length < 9
    ]
    assert 0.8 < np.exp(spelling.score(words)).sum() <= 1
    assert spelling.score(["ABA"]) > spelling.score(["BBB"])


def clearly(units, spoken):
    return np.array([[0 if name == unit else -60 for name in units.names] for unit in spoken], np.float32)


def test_a_word_outside_the_lexicon_can_be_spelt(random):
    decoder = Decoder(PIECES, 25, language_model(random, SPELLINGS))
    log_probs = clearly(PIECES, ["▁A", "B", "▁", "B", "<blank>", "B", "A"])
    best = decoder.decode(log_probs, Search(50, 30.0, 0.7, 0.4), 5)[0]
    assert (best.text, best.times, best.scores["unknown"]) == ("AB BBA", ((0, 0.08), (0.12, 0.28)), 1)


def test_no_frames_a_broken_off_word_and_a_beam_of_one_all_give_a_list(random):
    decoder, narrow = (
        Decoder(PHONES, 25, language_model(random, list(PHONE_LEXICON)), PHONE_LEXICON),
        Search(1, 9.0, 1.0, 0.0),
    )
    assert [each.text for each in decoder.decode(np.empty((0, 0)), narrow, 5)] == [""]
    assert decoder.decode(clearly(PHONES, "abc"), Search(50, 20.0, 1.0, 0.0), 5)[0].text in ("AB", "ABBE")
    assert decoder.decode(random_log_probs(random, 200, 4), narrow, 5)


def test_speech_that_no_word_fits_does_not_end_the_search(random):
    decoder = Decoder(PHONES, 25, language_model(random, list(PHONE_LEXICON)), PHONE_LEXICON)
    assert decoder.decode(clearly(PHONES, "cbcbcba"), Search(50, 20.0, 1.0, 0.0), 5)[0].text.endswith("A")
