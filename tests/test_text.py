import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import write
from rehear.config.schema import Normalisation, UnitConfig
from rehear.g2p.model import Guesser, train_g2p
from rehear.text.leaks import HeldOutText
from rehear.text.lexicon import import_dictionary, load_lexicon
from rehear.text.normalise import normalise
from rehear.text.prose import split_sentences
from rehear.text.units import train_pieces
from rehear.text.vocabulary import END, UNKNOWN, build_vocabulary


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("“Don’t,” said Mr. O'Neil--twice.", "DON'T SAID MISTER O'NEIL TWICE"),
        ("the 21st of May, 1842", "THE TWENTY FIRST OF MAY EIGHTEEN FORTY TWO"),
        ("$1,200 or 2.5%", "ONE THOUSAND TWO HUNDRED DOLLARS OR TWO POINT FIVE PERCENT"),
        ("at 5:00, 09:05 or 5:00 p.m.", "AT FIVE O'CLOCK NINE OH FIVE OR FIVE P M"),
        ("$4.50, £0.05, €1.00", "FOUR DOLLARS AND FIFTY CENTS FIVE PENCE ONE EURO"),
        ("$1.25 million in the 1990s", "ONE POINT TWO FIVE MILLION DOLLARS IN THE NINETEEN NINETIES"),
        ("<UNK> [noise] tomor- well-known", "<unk> [noise] TOMOR- WELL KNOWN"),
        ("cafe\u0301 naïve привет नमस्ते", "CAFÉ NAÏVE ПРИВЕТ नमस्ते"),
        ("👩\u200d🔧 _very_ \u00a0soft\u00adly", "VERY SOFTLY"),
    ],
)
def test_normalise(raw, clean):
    assert normalise(raw) == clean


def test_normalising_follows_the_config():
    assert normalise("3.000 Äpfel", Normalisation(language="de")) == "DREITAUSEND ÄPFEL"
    assert normalise(" 3\tÄpfel! ", Normalisation(normalise=False)) == "3 Äpfel!"


@given(st.text("abÉß'’- .,<>[]190:s$%&\t", max_size=30))
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


def test_prose_is_unwrapped_and_split():
    prose = 'CHAPTER I\n\nMr. J. Smith came\nhome. "Go!" he said. "Why?" So did I. Then\nit ended.\n'
    assert [normalise(each) for each in split_sentences(prose)] == [
        "CHAPTER I",
        "MISTER J SMITH CAME HOME",
        "GO HE SAID",
        "WHY",
        "SO DID I",
        "THEN IT ENDED",
    ]


def test_ten_words_in_a_row_are_a_leak_and_nine_are_not():
    held_out = HeldOutText(["A B C D E F G H I J K"])
    assert held_out.leaks_into("X B C D E F G H I J K Y")
    assert not held_out.leaks_into("X C D E F G H I J K Y")


def test_a_small_corpus_keeps_its_words_in_a_capped_vocabulary():
    corpora = {"large": ["A A B C"] * 100, "small": ["NAME <s>"]}
    vocabulary, tokens, left_out = build_vocabulary(corpora, size=2)
    assert set(vocabulary.words[3:]) == {"A", "NAME"}
    assert tokens["small"].tolist() == [*vocabulary.encode("NAME"), UNKNOWN, END]
    assert left_out == 2


@pytest.mark.parametrize("size", [1, 500])
@pytest.mark.parametrize("model", ["unigram", "bpe", "char"])
def test_any_number_of_units_spells_a_small_corpus(model, size):
    pieces = train_pieces(["CALL ÅSA", "CALL HOME"], UnitConfig(model=model, size=size))
    assert pieces.units.spell(pieces.encode("ÅSA CALL")) == "ÅSA CALL"


def test_a_dictionary_loses_stress_variant_numbers_and_comments(tmp_path):
    path = write(tmp_path / "dict", "'s Z\nread R IY1 D\nread(2) R EH1 D # past\nread(3) R IY0 D\ns EH1 S\n")
    assert import_dictionary(path, Normalisation()) == {
        "READ": [("R", "IY", "D"), ("R", "EH", "D")],
        "S": [("EH", "S")],
    }


def test_g2p_learns_a_regular_spelling(random):
    sounds = {"SH": "S", "X": "k s", "CE": "s e", "CA": "k a", "A": "a", "T": "t", "O": "o", "M": "m"}
    spelt = [random.choice(list(sounds), random.integers(2, 6)) for _ in range(900)]
    truth = {"".join(parts): [tuple(" ".join(map(sounds.get, parts)).split())] for parts in spelt}
    unseen = list(truth)[:50]
    dictionary = {word: truth[word] for word in list(truth)[50:]}
    guess = Guesser(train_g2p(dictionary)).guess
    assert [guess(word)[:1] for word in unseen] == [truth[word] for word in unseen]
    assert (guess("TÔM")[0], guess("???")) == (("t", "o", "m"), [])


def test_probabilities_as_kaldi_prints_them_are_not_phones(tmp_path):
    (path := tmp_path / "lexiconp.txt").write_text(
        "a 1 AH0\na 0.25 EY1\na 5.3e-05 EH\na 1e-05 0.2 1.43 AA\nb 1 7\nc 1\n"
    )
    assert load_lexicon(path) == {
        "a": [("AH0",), ("EY1",), ("EH",), ("AA",)],
        "b": [("1", "7")],
        "c": [("1",)],
    }
