import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import rehear, write
from rehear.bias.lists import Phrase, clean_phrases, read_bias_lists, write_bias_lists
from rehear.bias.matching import Matcher
from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.ngram.kneser_ney import estimate
from rehear.search.beam import Search
from rehear.search.decoder import Decoder
from rehear.text.corpora import normalise_sentences
from rehear.text.units import Units
from rehear.text.vocabulary import build_vocabulary

LETTERS = Units(("<blank>", "▁", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"), "▁")
SEARCH = Search(beam=100, margin=15.0, lm_weight=1.0, word_bonus=0.0, bias_weight=1.0)
TEXT = ["A B C D E F", "CALL ANN", "CALL [contact: BOB]", "THE CAT SAT", *"GHIJKLMNOPQRSTUVWXYZ"]


def language_model(lines):
    vocabulary, tokens, _ = build_vocabulary({"a": normalise_sentences(lines, Normalisation())})
    return estimate(tokens["a"], vocabulary, 2)


@pytest.fixture(scope="module")
def decoder():
    return Decoder(LETTERS, 10, language_model([line for line in TEXT if "[" not in line]))


def speech(text, unsure=None, units=LETTERS):
    """A unit and a blank for each letter. `unsure` maps a letter to another that it sounds a little like."""
    log_probs = np.full((2 * len(text), len(units.names)), -40, np.float32)
    log_probs[1::2, 0] = 0
    for place, letter in enumerate(text.replace(" ", "▁")):
        log_probs[2 * place, units.names.index(letter)] = 0
        if letter in (unsure or {}):
            log_probs[2 * place, units.names.index(unsure[letter])] = -1
    return log_probs


def hear(decoder, log_probs, *phrases, search=SEARCH):
    compiled = decoder.compile([Phrase(each) if isinstance(each, str) else each for each in phrases])
    return decoder.decode(log_probs, search, 5, compiled)[0]


def test_a_name_that_no_text_holds_wins_and_carries_its_span(decoder):
    log_probs = speech("CALL ZED KIN", {"N": "M"})
    assert hear(decoder, log_probs).text != "CALL ZED KIM"
    best = hear(decoder, log_probs, "ZED KIM")
    assert (best.text, [(span.start, span.stop) for span in best.spans]) == ("CALL ZED KIM", [(1, 3)])
    assert best.scores["bias"] > 0
    assert best.times == ((0.0, 0.7), (1.0, 1.6), (1.6, 2.3))


def test_the_boost_comes_early_enough_for_a_narrow_beam(decoder):
    log_probs = speech("CALL QXZQXZQXZ", {"X": "A", "Z": "N"})
    assert hear(decoder, log_probs, "QANQANQAN", search=SEARCH._replace(beam=6)).text == "CALL QANQANQAN"


@pytest.mark.parametrize("said", ["A B C", "A B C F", "THE CAT"])
def test_a_partial_match_leaves_no_bonus(decoder, said):
    plain, biased = hear(decoder, speech(said)), hear(decoder, speech(said), "A B C D", "CATS", "HE")
    assert (biased.text, biased.spans, biased.scores) == (said, (), plain.scores | {"bias": 0})


def test_a_phrase_inside_a_failed_longer_one_is_credited(decoder):
    best = hear(decoder, speech("A B C D F"), "B C", "A B C D E")
    assert (best.text, [(span.start, span.stop) for span in best.spans]) == ("A B C D F", [(1, 3)])
    assert list(Matcher(["B C", "A B C D E"]).find(best.text.split())) == [(1, 3, 0)]


def test_weights_settle_a_tie_and_a_longer_list_boosts_less(decoder):
    log_probs = speech("CALL KIN", {"N": "M"})
    assert hear(decoder, log_probs, "KIN", "KIM").text == "CALL KIN"
    assert hear(decoder, log_probs, "KIN", Phrase("KIM", weight=50)).text == "CALL KIM"
    alone, crowded = (
        hear(decoder, log_probs, "CALL KIN", *("Q" * n for n in range(2, size))) for size in (2, 60)
    )
    assert alone.scores["bias"] > crowded.scores["bias"] > 0


def test_a_phrase_may_be_given_its_sound_in_letters_or_phones(decoder):
    assert (
        hear(decoder, speech("CALL SHIVAWN"), Phrase("SIOBHÁN", pronunciation="shivawn")).text
        == "CALL SIOBHÁN"
    )
    phones, lexicon = Units(("<blank>", "K", "O", "L", "Z"), None), {"CALL": [("K", "O", "L")], "O": [("O",)]}
    on_phones = Decoder(phones, 10, language_model(["CALL O"]), lexicon)
    best = hear(on_phones, speech("KOLZOZO", units=phones), Phrase("DOCTOR X", pronunciation="z o z o"))
    assert (best.text, len(best.times)) == ("CALL DOCTOR X", 3)
    sounds_like = Phrase("OKHAL", 1000, pronunciation="o-call")
    assert hear(on_phones, speech("OKOL", units=phones), sounds_like).text == "OKHAL"


@pytest.mark.parametrize("cut", [1, 2, 3, 4])
def test_where_phones_mark_word_ends_a_given_sound_need_not(cut):
    phones = Units(("<blank>", "K", "O", "L", "Z"), None).with_word_ends()
    decoder = Decoder(phones, 10, language_model(["CALL O"]), {"CALL": [("K", "O", "L")], "O": [("O",)]})
    said = [unit for word in ["KOL", "ZOZOL"[:cut], "ZOZOL"[cut:]] for unit in phones.of_word(word)]
    log_probs = np.where(np.array(phones.names) == np.array(said)[:, None], 0, -40).astype(np.float32)
    best = hear(decoder, log_probs, Phrase("DOC TOR", pronunciation="z o z o l"))
    assert (best.text, best.times[2][0]) == ("CALL DOC TOR", pytest.approx(0.3 + cut / 10))


def test_a_phrase_that_cannot_be_spelt_is_reported(decoder, caplog):
    assert hear(decoder, speech("CALL ZED"), "李", "ZED").text == "CALL ZED"
    assert "cannot express 1 bias phrase(s): 李" in caplog.text


def test_tagged_text_teaches_where_a_contact_is_likely():
    decoder = Decoder(LETTERS, 10, language_model(TEXT * 3))
    after_call, after_the = (hear(decoder, speech(f"{word} ZED"), "ZED") for word in ("CALL", "THE"))
    assert after_call.spans[0].token == "<contact>"
    assert after_call.scores["ngram"] > after_the.scores["ngram"] + 1


def test_lists_in_parallel_requests_do_not_touch(decoder):
    log_probs, names = speech("CALL KIN", {"N": "M", "K": "J"}), ["KIM", "JIN", "JIM"] * 20
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda name: hear(decoder, log_probs, name).text, names)) == [
            f"CALL {n}" for n in names
        ]


def test_a_hundred_thousand_phrases_work(decoder, random):
    phrases = ["".join(letters) for letters in random.choice(LETTERS.names[2:], (100_000, 8))]
    assert hear(decoder, speech(f"CALL {phrases[7]}"), *phrases).spans


def test_both_kinds_of_list_are_read_as_users_save_them(tmp_path):
    (tmp_path / "a.txt").write_bytes(
        "\ufeffAnna  Lee\r\n\r\nO’Neil\t2\r\nSiobhán\t\tSH IH V AO N\r\nanna lee\r\n".encode()
    )
    plain = read_bias_lists(tmp_path / "a.txt")
    assert plain.phrases(()) == [
        Phrase("ANNA LEE"),
        Phrase("O'NEIL", 2),
        Phrase("SIOBHÁN", 1, "SH IH V AO N"),
    ]
    records = [
        {"id": 7, "phrases": ["a"]},
        {"id": "7-u1", "phrases": [{"text": "b", "weight": 3, "class": "Song"}]},
    ]
    lists = read_bias_lists(write(tmp_path / "b.jsonl", "\n".join(map(json.dumps, records))))
    assert lists.phrases(lists.owners("7-u1", lists.guess_speaker("7-u1"))) == [
        Phrase("A"),
        Phrase("B", 3, "", "<song>"),
    ]
    assert lists.owners("77-u1", lists.guess_speaker("77-u1")) == ()
    for each in (plain, lists):
        write_bias_lists(tmp_path / "copy", each, each.by_id)
        copy = read_bias_lists(tmp_path / "copy")
        assert (list(copy.for_all), copy.by_id) == (list(each.for_all), each.by_id)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ok\nAnna\tLee", ":2: after a tab comes a weight"),
        ("Anna\t0", "above zero"),
        ('{"id": "u", "phrases": "anna"}', ":1: not a bias list .phrases"),
        ('{"id": "u", "phrases": [{"text": "a", "wieght": 2}]}', "wieght"),
        ('["anna", "bob"]', "one phrase a line"),
        ("x" * 501, "over 500 characters"),
    ],
)
def test_a_faulty_list_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_bias_lists(write(tmp_path / "list", text))


@given(st.text('ab É1\t\n{}[]":,.-', max_size=30))
def test_any_list_gives_phrases_or_our_error(tmp_path_factory, decoder, text):
    try:
        lists = read_bias_lists(write(tmp_path_factory.getbasetemp() / "any_list", text))
    except UserError:
        return
    assert hear(decoder, speech("THE CAT"), *lists.phrases(())).text == "THE CAT"


def test_the_score_command_splits_errors_by_the_list(tmp_path):
    ref = write(tmp_path / "ref", "s-1 call anna lee now\ns-2 see bob\nt-1 anna lee is out\n")
    hyp = write(tmp_path / "hyp", "s-1 call anna li now bob\ns-2 sea bob\nt-1 anna li is out\n")
    lists = write(tmp_path / "lists", '{"id": "s", "phrases": ["Anna Lee", "Bob"]}')
    result = json.loads(rehear("score", ref, hyp, "--bias", lists, "--json").stdout)
    expected = {"b_wer": 200 / 3, "u_wer": 200 / 7, "recall": 50, "false_alarms": 1, "phrases": 2}
    assert {key: result[key] for key in expected} == pytest.approx(expected)
    write(lists, '{"id": "nobody", "phrases": ["Bob"]}')
    assert "none of its ids" in rehear("score", ref, hyp, "--bias", lists, ok=False).stderr


def test_a_title_does_not_turn_users_lists_into_one_for_all(tmp_path):
    with pytest.raises(UserError, match="lists:2: this is JSON"):
        read_bias_lists(write(tmp_path / "lists", '# exported today\n{"id": "a", "phrases": ["anna"]}\n'))
    assert read_bias_lists(write(tmp_path / "names", "# exported today\nAnna\n")).for_all == [Phrase("ANNA")]


def test_a_file_is_not_taken_for_a_phrase():
    assert clean_phrases("Anna Lee", Normalisation(), "bias") == [Phrase("ANNA LEE")]
    with pytest.raises(UserError, match="looks like a file's name"):
        clean_phrases("lists/contacts.txt", Normalisation(), "bias")
    with pytest.raises(UserError, match="a string or a Phrase"):
        clean_phrases(Path("contacts"), Normalisation(), "bias")
