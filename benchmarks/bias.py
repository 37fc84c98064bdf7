"""Bias lists on test-clean, after Le et al. 2021: each utterance's rare words, among 100 distractors.

    ./run.sh --config default && python benchmarks/bias.py exp/default
    ./run.sh --config wav2vec2 && python benchmarks/bias.py exp/wav2vec2 --hotwords

The public test lists, and dev lists made the same way, are written to exp/bias_lists/. Weights are tuned on
dev. The rows with 1,000 distractors hold none of the words that are said, and keep the weights tuned for 100.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from statistics import median

from peers import pyctcdecode_decoder, tune_by_steps
from public_data import fetch

from rehear.bias.lists import BiasLists, Phrase, clean_phrases, read_bias_lists
from rehear.bias.scoring import list_matchers, score_bias
from rehear.config.schema import SearchConfig
from rehear.formats.files import read_json, read_lines, write_lines
from rehear.formats.nbest import Nbest, read_nbest
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import pair_up, score_pairs
from rehear.ngram.files import open_ngram, store_ngram
from rehear.report.summary import markdown_table
from rehear.rescore.choice import rank, tune_second_pass
from rehear.rescore.language_models import Neural
from rehear.rescore.other_head import add_spelling_scores
from rehear.rescore.rescorer import Rescorer
from rehear.search.decoder import search_with
from rehear.search.first_pass import decode_all, for_tuning, tune_first_pass
from rehear.search.loading import decoder_for
from rehear.stages.rescore import forget_bias
from rehear.subsets import spread_evenly
from rehear.text.emissions import SPELLING, load_emissions, load_searched_emissions
from rehear.text.units import load_pieces
from rehear.threads import available_cores, threaded_map

DEV, TEST = "dev-clean-2", "test-clean"
RARE = [word.upper() for word in read_lines(fetch("bias/all_rare_words.txt"))]


def write_lists(dev: Mapping[str, str]) -> dict[str, BiasLists]:
    common, chance = (
        {word.upper() for word in read_lines(fetch("bias/common_words_5k.txt"))},
        random.Random(0),
    )
    rows = (line.split("\t") for line in read_lines(fetch("bias/test-clean.biasing_100.tsv")))
    phrases = {
        DEV: {
            key: sorted({*chance.sample(RARE, 100), *set(text.split()) - common}) for key, text in dev.items()
        },
        TEST: {row[0]: json.loads(row[-1]) for row in rows},
    }
    for name, lists in phrases.items():
        records = (json.dumps({"id": key, "phrases": each}) for key, each in lists.items())
        write_lines(Path(f"exp/bias_lists/{name}.jsonl"), records)
    return {name: read_bias_lists(Path(f"exp/bias_lists/{name}.jsonl")) for name in phrases}


def distractors(count: int, said: Mapping[str, str], seed: int) -> list[Phrase]:
    spoken = {word for text in said.values() for word in text.split()}
    return clean_phrases(
        random.Random(seed).sample([word for word in RARE if word not in spoken], count), None, ""
    )


class System:
    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder, self.jobs, lang = folder, jobs, folder / "lang"
        self.references = {name: read_table(folder / "data" / name / "text") for name in (DEV, TEST)}
        self.emissions = {path.name: load_searched_emissions(path) for path in folder.glob("emissions/*")}
        self.units, self.lm, rate = (
            self.emissions[DEV].units,
            open_ngram(lang),
            self.emissions[DEV].frame_rate,
        )
        self.decoder = decoder_for(self.units, rate, self.lm, lang / "lexicon", lang / "dictionary")
        self.settings = SearchConfig(**read_json(folder / "tuning/decode/search.json"))
        self.rescorer = Rescorer([Neural(path) for path in sorted(folder.glob("nlm*_tuned"))])
        self.lists = write_lists(self.references[DEV])

    def decode(self, name: str, weights: dict, bias_of: Callable, tuning: bool = False) -> list[Nbest]:
        log_probs, settings = (
            self.emissions[name].log_probs,
            for_tuning(self.settings) if tuning else self.settings,
        )
        ids = spread_evenly(list(log_probs), settings.tune_utterances if tuning else len(log_probs))
        return list(decode_all(self.decoder, log_probs, ids, settings, weights, self.jobs, bias_of))

    def add_scores(self, name: str, lists: list[Nbest]) -> list[Nbest]:
        if self.units.delimiter is None:
            pieces = load_pieces(self.folder / "lang/units")
            spelling = load_emissions(self.folder / "emissions" / name, SPELLING).log_probs
            lists = [add_spelling_scores(each, spelling[each.id], pieces) for each in lists]
        return list(threaded_map(self.rescorer.add_scores, lists, self.jobs))

    def row(self, label: str, name: str, texts: Mapping[str, str] | list[Nbest]) -> list[str]:
        texts = texts if isinstance(texts, Mapping) else {each.id: each.best_text for each in texts}
        pairs = pair_up(self.references[name], texts)
        on_lists = score_bias(*pairs, list_matchers(self.lists[name], self.references[name], {}))
        rates = score_pairs(*pairs).wer, on_lists.u_wer, on_lists.b_wer, on_lists.recall
        return [label, *(f"{rate:.2f}" for rate in rates), str(on_lists.false_alarms)]


def published_row(system: System) -> list[str]:
    """A check of the scoring. Le et al. give 3.65, 2.37 and 14.08 for this output."""
    heard = read_table(fetch("bias/test-clean.b1.rnnt_baseline.tsv"))
    return system.row("Le et al.'s RNN-T, no list", TEST, {key: text.upper() for key, text in heard.items()})


def hotword_rows(system: System, name: str) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        store_ngram(arpa := Path(scratch, "lm.arpa"), system.lm)
        make = pyctcdecode_decoder(system.units, system.lm.vocabulary, arpa)

    def decode(part: str, weights: tuple, count: int = 10**6) -> dict[str, str]:
        log_probs, lists, search = (
            system.emissions[part].log_probs,
            system.lists[part].by_id,
            make(*weights[:3]),
        )
        return {
            key: search(log_probs[key], [each.text for each in lists[key] if weights[3]], weights[3])[0]
            for key in spread_evenly(list(log_probs), count)
        }

    @cache
    def errors(weights: tuple) -> float:
        heard = decode(DEV, weights, 300)
        return score_pairs([system.references[DEV][key] for key in heard], list(heard.values())).wer

    plain = tune_by_steps(errors, (0.5, 0.5, 0.5, 0), (0.15, 1.0, 0.5))
    hot = tune_by_steps(errors, (*plain[:3], 10), (0.15, 1.0, 0.5, 4))
    print(f"pyctcdecode: {plain}, and with hotwords {hot}")
    return [
        system.row(f"pyctcdecode, {label}", name, decode(name, weights))
        for label, weights in [("no list", plain), ("hotwords", hot)]
    ]


def compare_systems(system: System, name: str, hotwords: bool) -> None:
    folder, bias_of = (
        system.folder,
        {part: system.lists[part].each(system.decoder.compile, {}) for part in (DEV, TEST)},
    )
    weights = tune_first_pass(
        lambda tried: system.decode(DEV, tried, bias_of[DEV], tuning=True),
        system.references[DEV],
        read_json(folder / "tuning/decode/weights.json"),
    )
    print(f"first pass: {weights}")
    lists = {part: system.decode(part, weights, bias_of[part]) for part in {DEV, name}}
    rows = [
        system.row("first pass, no list", name, list(read_nbest(folder / "decode" / name / "nbest.jsonl"))),
        system.row("rescored, no list", name, read_table(folder / "rescore" / name / "text")),
        system.row("first pass", name, lists[name]),
    ]
    plain = read_json(folder / "tuning/rescore/weights.json")
    for label, prepare, given in [
        ("rescored, ignoring bias", forget_bias, {}),
        ("rescored", lambda each: each, plain),
    ]:
        scored = {part: system.add_scores(part, list(map(prepare, lists[part]))) for part in lists}
        final = tune_second_pass(scored[DEV], system.references[DEV], system.rescorer.names, given)
        rows.append(system.row(label, name, [rank(each, final) for each in scored[name]]))
    print(f"second pass: {final}")

    useless = system.decoder.compile(distractors(1000, system.references[name], seed=1))
    misled = system.decode(name, weights, lambda _: useless)
    rows.append(system.row("first pass, 1,000 distractors", name, misled))
    rows.append(
        system.row(
            "rescored, 1,000 distractors",
            name,
            [rank(each, final) for each in system.add_scores(name, misled)],
        )
    )
    rows += hotword_rows(system, name) if hotwords else []
    rows += [published_row(system)] if name == TEST else []
    print(*markdown_table([[name, "WER", "U-WER", "B-WER", "recall", "false alarms"], *rows]), sep="\n")


def time_lists(system: System) -> None:
    """On one core, with the experiment's own weights. The phrases are single rare words."""

    def seconds(work: Callable, *arguments: object) -> float:
        started = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - started

    decoder, settings = system.decoder, system.settings
    search = search_with(
        read_json(system.folder / "tuning/decode/weights.json"), settings.beam, settings.margin
    )
    sample = spread_evenly([each.copy() for each in system.emissions[DEV].log_probs.values()], 200)
    lists = [distractors(1000, system.references[DEV], seed) for seed in range(10, 15)]
    new, known = ([seconds(decoder.compile, each) for each in lists] for _ in range(2))
    print(f"1,000 phrases: {1000 * new[0]:.0f} ms for the first list of all,")
    print(f"  {1000 * median(new):.0f} ms for a new one,")
    print(f"  and {1000 * median(known):.0f} ms once the pronunciations are known")
    huge = distractors(100_000, system.references[DEV], 0)
    print(f"100,000 phrases: {seconds(decoder.compile, huge):.1f} s")
    biases = {0: None, 1000: decoder.compile(lists[0]), 100_000: decoder.compile(huge)}
    times = {
        size: sum(
            seconds(decoder.decode, each, search, settings.nbest, bias, settings.exact) for each in sample
        )
        for size, bias in [*biases.items()] * 2
    }
    print(
        "decoding time against none: "
        + ", ".join(f"{size:,} phrases {times[size] / times[0]:.2f}" for size in (1000, 100_000))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--set", default=TEST, choices=[DEV, TEST])
    parser.add_argument("--hotwords", action="store_true", help="add pyctcdecode, for a model that spells")
    parser.add_argument("--speed", action="store_true", help="measure time in place of errors")
    parser.add_argument("--nj", type=int, default=available_cores())
    options = parser.parse_args()
    system = System(options.experiment, options.nj)
    if options.speed:
        time_lists(system)
    else:
        compare_systems(system, options.set, options.hotwords)


if __name__ == "__main__":
    main()
