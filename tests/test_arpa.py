"""The n-gram toolkit against files and scores that KenLM made."""

import gzip
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import DATA, rehear, write
from rehear.errors import UserError
from rehear.ngram import arpa_reader
from rehear.ngram.files import open_ngram, store_ngram
from rehear.ngram.kneser_ney import estimate_each
from rehear.ngram.model import score_corpus
from rehear.text.vocabulary import build_vocabulary

TRUTH = json.loads((DATA / "kenlm_scores.json").read_text())
TEXT = (DATA / "lm_text.txt").read_text().splitlines()
TINY = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-1\t<unk>
-99\t<s>\t-0.5
-0.5\t</s>
-0.3\tA\t-2.5e-1

\\2-grams:
-0.1\t<s> A
-0.2\tA </s>

\\end\\
"""


def arpa_text(name):
    return gzip.decompress((DATA / f"kenlm_{name}.arpa.gz").read_bytes()).decode()


def assert_scores_as_kenlm(model, name):
    scores = score_corpus(model.trie, model.vocabulary.encode_corpus(TRUTH["sentences"]))
    np.testing.assert_allclose(scores / np.log(10), TRUTH["log10"][name], atol=1e-4)


def entries(arpa):
    rows = [[*line.split("\t"), "0"] for line in arpa.splitlines() if "\t" in line]
    return {
        words: (0 if words == "<s>" else float(log_prob), float(backoff))
        for log_prob, words, backoff, *_ in rows
    }


@pytest.mark.parametrize("name", TRUTH["log10"])
def test_kenlms_files_give_its_scores_and_so_do_our_copies(tmp_path, monkeypatch, name):
    monkeypatch.setattr(arpa_reader, "_BLOCK_BYTES", 999)
    model = open_ngram(DATA / f"kenlm_{name}.arpa.gz", jobs=2)
    assert_scores_as_kenlm(model, name)
    for copy in ("lm.arpa", "lm.arpa.gz", "lm.ngram"):
        store_ngram(tmp_path / copy, model)
        assert_scores_as_kenlm(open_ngram(tmp_path / copy), name)


@pytest.mark.parametrize(("name", "order", "prune"), [("plain", 3, ()), ("pruned", 4, (0, 0, 1))])
def test_we_estimate_and_write_what_lmplz_does(tmp_path, name, order, prune):
    vocabulary, tokens, _ = build_vocabulary({"a": TEXT})
    store_ngram(tmp_path / "lm.arpa", estimate_each([tokens["a"]], vocabulary, order, prune)[0])
    written = (tmp_path / "lm.arpa").read_text()
    ours, theirs = entries(written), entries(arpa_text(name))
    assert ours.keys() == theirs.keys()
    np.testing.assert_allclose([ours[key] for key in theirs], list(theirs.values()), atol=1e-4)
    assert written.split("\n\n")[0] == arpa_text(name).split("\n\n")[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\n", " \r\n"),
        lambda text: text.replace("\n\n", "\n").rstrip(),
        lambda text: "\ufeffMade by some tool\n\n" + re.sub(r"ngram (\d)=", r"ngram  \1=     ", text),
        lambda text: text.lower(),
        lambda text: "\ufeff" + text,
        lambda text: "It begins at \\data\\\nngram 1=nr\n\\1-grams:\np wd\nand stops at \\end\\\n\n" + text,
        lambda text: text.replace("\n\n\\1-", "\nngram 4=0\n\n\\1-"),
        lambda text: re.sub(r"1=(\d+)", lambda count: f"1={int(count[1]) + 1}", text, count=1).replace(
            "1-grams:\n", "1-grams:\n-9\t<UNK>\n"
        ),
        lambda text: text.replace("<unk>", "<UNK>").replace("\n0\t<s>", "\n-inf\t<s>"),
    ],
)
def test_other_tools_habits_change_no_score(tmp_path, change):
    (tmp_path / "lm").write_bytes(change(arpa_text("plain")).encode())
    assert_scores_as_kenlm(open_ngram(tmp_path / "lm"), "plain")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "neither a rehear n-gram nor an ARPA"),
        ("\\end\\\n", "", "cut short"),
        ("2=2", "2=3", "promises 3 2-grams"),
        ("A </s>", "B </s>", ":13: a word here is not among"),
        ("-0.1\t<s> A", "-0.1\t<s>", ":12: expected a log probability"),
        ("-0.1\t", "-0,1\t", ":12: expected a log probability"),
        ("-0.3\t", "nan\t", ":9: expected a log probability"),
        ("A </s>", "<s> A", "listed twice"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        open_ngram(write(tmp_path / "lm.arpa", TINY.replace(old, new)))


@given(st.integers(0, len(TINY)), st.integers(0, 12), st.text("\\\n\t -.e19A<s>=:é", max_size=6))
def test_any_edit_gives_a_model_or_our_error(tmp_path_factory, place, cut, added):
    path = write(tmp_path_factory.getbasetemp() / "edited.arpa", TINY[:place] + added + TINY[place + cut :])
    try:
        model = open_ngram(path)
    except UserError:
        return
    assert np.isfinite(score_corpus(model.trie, model.vocabulary.encode_corpus(["A A B"]))).all()


def test_the_commands_give_kenlms_perplexity(tmp_path):
    text = write(tmp_path / "test.txt", "\r\n".join(TRUTH["sentences"]).lower())
    known = {"</s>", *" ".join(TEXT).split()}
    is_known = np.array([word in known for line in TRUTH["sentences"] for word in [*line.split(), "</s>"]])
    rehear("ngram", DATA / "lm_text.txt", "--order", 3, "--out", tmp_path / "lm")
    rehear("ngram", tmp_path / "lm", "--out", tmp_path / "lm.arpa.gz")
    for lm in ("lm", "lm.arpa.gz"):
        result = json.loads(rehear("perplexity", tmp_path / lm, text, "--json").stdout)
        assert result["perplexity"] == pytest.approx(
            10 ** -np.array(TRUTH["log10"]["plain"])[is_known].mean(), 1e-4
        )
        assert result["oov"] == np.count_nonzero(~is_known) > 0


def test_the_command_weighs_its_texts_on_dev_and_keeps_dev_out(tmp_path):
    leak = "one two three four five six seven eight nine ten"
    far = write(tmp_path / "far.txt", f"so far away\n{leak}\n")
    dev = write(tmp_path / "dev.txt", "\n".join([*TRUTH["sentences"], leak]))
    flags = ["--dev", dev, "--prune", "0,1", "--vocabulary", 50, "--out", tmp_path / "lm"]
    log = rehear("ngram", DATA / "lm_text.txt", far, *flags).stderr
    assert re.search(r"lm_text.txt: weight (0.9|1.0)", log)
    assert "left out 1 line" in log
    assert len(open_ngram(tmp_path / "lm").vocabulary) == 53
    assert "also an input" in rehear("ngram", far, "--out", far, ok=False).stderr
    assert (
        "must start with 0" in rehear("ngram", far, "--prune", "1", "--out", tmp_path / "x", ok=False).stderr
    )
