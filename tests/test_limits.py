"""Input past a limit is refused at once, and any bytes give a result or our own error."""

import gzip
import struct
from compression import zstd
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import DATA, write
from rehear.bias.lists import clean_phrases
from rehear.config.loading import load_config
from rehear.config.recipe import load_recipe
from rehear.config.schema import Normalisation
from rehear.errors import UserError
from rehear.formats.ark import read_ark
from rehear.formats.arrays import load_arrays, save_arrays
from rehear.formats.files import LONGEST_LINE, read_lines
from rehear.formats.foreign_nbest import open_nbest
from rehear.formats.nbest import MOST_HYPOTHESES, read_nbest
from rehear.formats.tables import read_table
from rehear.text.lexicon import import_dictionary

HYPOTHESIS = '{"text": "A B", "scores": {"am": -1.5}, "times": [[0, 1], [1, 2]]}'


def test_an_endless_line_is_refused_without_being_unpacked(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"a" * (LONGEST_LINE // 4), 1) * 400)
    with pytest.raises(UserError, match=r"text.gz:1: the line is over 20,000,000"):
        read_lines(tmp_path / "text.gz")


@pytest.mark.parametrize("kind", [b"FM \4", b"DM \4"])
def test_a_size_that_an_ark_only_claims_is_not_allocated(tmp_path, kind):
    size = struct.pack("<i", 2**31 - 1)
    (tmp_path / "a.ark").write_bytes(b"a \0B" + kind + size + b"\4" + size + bytes(64))
    with pytest.raises(UserError, match="entry a is cut short"):
        list(read_ark(tmp_path / "a.ark"))


def test_yaml_can_neither_explode_nor_run_code(tmp_path):
    levels = [f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 10)}]" for n in range(12)]
    with pytest.raises(UserError, match="aliases"):
        load_config(write(tmp_path / "bomb.yaml", "\n".join(["k0: &k0 x", *levels])))
    with pytest.raises(UserError, match="not valid YAML"):
        load_config(write(tmp_path / "code.yaml", f"am: !!python/object/apply:os.mkdir ['{tmp_path}/ran']"))
    assert not (tmp_path / "ran").exists()
    shared = load_config(write(tmp_path / "fine.yaml", "am: &short {epochs: 3}\nnlm: {<<: *short, cells: 8}"))
    assert (shared.nlm.epochs, shared.nlm.cells) == (3, 8)


def test_lists_have_a_longest_length(tmp_path):
    hypotheses = ",".join([HYPOTHESIS] * (MOST_HYPOTHESES + 1))
    with pytest.raises(UserError, match="at most 10000"):
        list(read_nbest(write(tmp_path / "lists", f'{{"id": "a", "hyps": [{hypotheses}]}}')))
    with pytest.raises(UserError, match="over 1,000,000 phrases"):
        clean_phrases(iter(lambda: "anna", None), None, "bias")


def test_files_joined_by_cat_read_as_one(tmp_path):
    assert read_table(write(tmp_path / "text", "\ufeffa A\r\n\ufeffb B\r\n")) == {"a": "A", "b": "B"}


def test_utf16_without_a_mark_is_named(tmp_path):
    (tmp_path / "text").write_bytes("a A\n".encode("utf-16-le"))
    with pytest.raises(UserError, match="not UTF-8"):
        read_table(tmp_path / "text")


def in_folder(path):
    return list(open_nbest(path.parent))


# For each parser: its file, a good example or where one is, its other files, and how to read it.
PARSERS = {
    "table": ("text", b"a A B\nb\tC\n", {}, read_table),
    "compressed": ("text.gz", gzip.compress(b"a A B\nb A B\n", mtime=0), {}, read_table),
    "zstd": ("text.zst", zstd.compress(b"a A B\nb A B\n"), {}, read_table),
    "lexicon": ("d", b"a AH0\na(2) 0.5 EY1 # x\n", {}, lambda path: import_dictionary(path, Normalisation())),
    "config": ("c.yaml", b"am: &a {lr: 1e-3, seed: 2}\nnlm: *a\ntext:\n  files: [a]\n", {}, load_config),
    "recipe": ("recipe.yaml", b"dev: d\ntest: [a, b]\ntext: {a: b}\n", {}, lambda p: load_recipe(p.parent)),
    "n-best": ("nbest.jsonl", f'{{"id": "a", "hyps": [{HYPOTHESIS}]}}'.encode(), {}, in_folder),
    "Kaldi": ("text", b"a-1 A\na-2 B\n", dict.fromkeys(["ac_cost", "lm_cost"], "a-1 1\na-2 2\n"), in_folder),
    "ESPnet": (
        "1best_recog/score",
        b"a tensor(-4.06)\n",
        {"1best_recog/text": "a A\n"},
        lambda p: in_folder(p.parent),
    ),
    "ark": ("a.ark", DATA / "kaldi.ark", {}, lambda path: list(read_ark(path))),
    "compressed ark": ("a.ark", DATA / "kaldi_compressed.ark", {}, lambda path: list(read_ark(path))),
    "text ark": ("a.ark", b"a [\n 1 2\n 3 4 ]\nb [ ]\n", {}, lambda path: list(read_ark(path))),
    "model": ("model", None, {}, lambda path: load_arrays(path, "model")),
}
PIECES = st.sampled_from([b"", b" ", b"\n", b"-", b":", b"[", b"{", b'"', b"nan", b"1e999", b"\xc2\xb2"])
EDITS = st.lists(
    st.tuples(st.integers(0, 200), st.integers(0, 8), PIECES | st.binary(max_size=4)), max_size=3
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("parser", PARSERS)
@given(edits=EDITS)
def test_any_edit_gives_a_result_or_our_error(tmp_path_factory, parser, edits):
    (name, example, others, read), folder = PARSERS[parser], tmp_path_factory.mktemp("edited")
    for other, text in others.items():
        write(folder / other, text)
    if example is None:
        save_arrays(folder / name, "model", {"a": np.ones((2, 2), np.float32)}, {"size": 2})
    content = example if isinstance(example, bytes) else (example or folder / name).read_bytes()
    (folder / name).write_bytes(content)
    assert read(folder / name)
    for place, length, new in edits:
        place %= len(content) + 1
        content = content[:place] + new + content[place + length :]
    (folder / name).write_bytes(content)
    with suppress(UserError):
        read(folder / name)
