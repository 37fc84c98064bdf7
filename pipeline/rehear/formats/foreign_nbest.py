"""N-best lists from ESPnet2 and Kaldi, and the choice of a reader."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from rehear.errors import UserError, first_few
from rehear.formats.nbest import AM, GRAPH, MOST_HYPOTHESES, Hypothesis, Nbest, read_nbest
from rehear.formats.tables import read_table

_KALDI_LM_WEIGHT = 10.0  # its acoustic scale of 0.1, turned round
_TENSOR = re.compile(r"tensor\(([^,)]*).*")


def open_nbest(path: Path) -> Iterable[Nbest]:
    """Our JSON Lines or a folder that holds them, an ESPnet2 decode folder, or a Kaldi n-best folder."""
    if not path.is_dir():
        return read_nbest(path)
    if (path / "nbest.jsonl").exists():
        return read_nbest(path / "nbest.jsonl")
    if (path / "ac_cost").exists():
        return _read_kaldi(path)
    for pattern in ("logdir/output.*/*best_recog", "output.*/*best_recog", "*best_recog"):
        if ranks := [
            folder for folder in path.glob(pattern) if folder.name.removesuffix("best_recog").isdecimal()
        ]:
            return _read_espnet(ranks)
    raise UserError(
        f"{path}: expected nbest.jsonl; or ESPnet's logdir/output.N/1best_recog; "
        "or Kaldi's text, ac_cost and lm_cost"
    )


def _read_espnet(folders: Iterable[Path]) -> Iterator[Nbest]:
    """A folder holds the hypotheses of one rank."""
    lists = defaultdict(list)
    for folder in sorted(folders, key=lambda folder: int(folder.name.removesuffix("best_recog"))):
        texts = read_table(folder / "text")
        for key, score in _read_scores(folder / "score", texts).items():
            lists[key].append(Hypothesis(text=texts[key], scores={AM: score}))
    return (Nbest(id=key, hyps=lists[key]) for key in sorted(lists))


def _read_kaldi(folder: Path) -> Iterator[Nbest]:
    """As nbest-to-linear writes them: a key is UTTERANCE-RANK, and a cost is minus a score."""
    texts, lists = read_table(folder / "text"), defaultdict[str, dict[int, Hypothesis]](dict)
    acoustic, graph = (_read_scores(folder / name, texts) for name in ("ac_cost", "lm_cost"))
    words = " ".join(texts.values()).split()
    if len(words) > 20 and all(map(str.isdecimal, words)):
        raise UserError(
            f"{folder / 'text'}: these are word numbers; turn them into words with int2sym.pl -f 2-"
        )
    for key, text in texts.items():
        utterance, _, rank = key.rpartition("-")
        if not utterance or not rank.isdecimal():
            raise UserError(f"{folder / 'text'}: '{key}' should be an utterance, a hyphen and a rank")
        lists[utterance][int(rank)] = Hypothesis(text=text, scores={AM: -acoustic[key], GRAPH: -graph[key]})
    if max(map(len, lists.values()), default=0) > MOST_HYPOTHESES:
        raise UserError(f"{folder}: a list has over {MOST_HYPOTHESES:,} hypotheses, which is the limit")
    weights = {AM: 1.0, GRAPH: _KALDI_LM_WEIGHT}
    return (
        Nbest(id=key, hyps=[hyps[rank] for rank in sorted(hyps)], weights=weights)
        for key, hyps in sorted(lists.items())
    )


def _read_scores(path: Path, texts: Mapping[str, str]) -> dict[str, float]:
    table, scores = read_table(path), {}
    if strays := sorted(table.keys() ^ texts.keys()):
        raise UserError(
            f"{path}: it and the text beside it differ in {len(strays)} id(s): {first_few(strays)}"
        )
    for key, value in table.items():
        try:
            scores[key] = float(_TENSOR.sub(r"\1", value))
        except ValueError:
            scores[key] = math.nan
        if not math.isfinite(scores[key]):
            raise UserError(f"{path}: the score of {key} should be a finite number, not '{value}'")
    return scores
