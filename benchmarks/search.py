"""The first pass beside flashlight's (on phones) or pyctcdecode's (on letters): same emissions, same n-gram.

    ./run.sh --config default --stop-stage 5 && python benchmarks/search.py exp/default
    ./run.sh --config wav2vec2 --stop-stage 5 && python benchmarks/search.py exp/wav2vec2

Both sides tune their weights, a blank penalty among them, on the same utterances of dev. Then each decodes
dev to 10-best lists on one core, with its models loaded and the emissions in memory.
docs/development.md says how to install the peers.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from peers import flashlight_decoder, pyctcdecode_decoder, tune_by_steps

from rehear.config.schema import SearchConfig
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import oracle, pair_up, score_pairs
from rehear.ngram.files import open_ngram, store_ngram
from rehear.report.summary import markdown_table
from rehear.search.decoder import search_with
from rehear.search.first_pass import decode_all, tune_first_pass
from rehear.search.loading import decoder_for
from rehear.subsets import spread_evenly
from rehear.text.emissions import load_searched_emissions
from rehear.text.lexicon import load_lexicon

Decode = Callable[[np.ndarray], list[str]]


def measure(
    decode: Decode, log_probs: Mapping[str, np.ndarray], references: Mapping[str, str]
) -> list[float]:
    """Seconds, WER and oracle WER."""
    references = {key: references[key] for key in log_probs}
    decode(next(iter(log_probs.values())))
    started = time.perf_counter()
    lists = {key: decode(each) or [""] for key, each in log_probs.items()}
    seconds = time.perf_counter() - started
    choices = {key: texts[0] for key, texts in lists.items()}, oracle(references, lists.items())
    return [seconds, *(score_pairs(*pair_up(references, chosen)).wer for chosen in choices)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--set", default="dev-clean-2")
    parser.add_argument("--tune", type=int, help="utterances to tune on; 50 with phones, and else 300")
    parser.add_argument("--utterances", type=int, default=10**6, help="decode only this many, evenly spread")
    options = parser.parse_args()
    folder, lang = options.experiment, options.experiment / "lang"
    emissions, lm = load_searched_emissions(folder / "emissions" / options.set), open_ngram(lang)
    references, has_phones = (
        read_table(folder / "data" / options.set / "text"),
        emissions.units.delimiter is None,
    )
    log_probs = {key: np.array(each) for key, each in emissions.log_probs.items()}
    sample = {
        key: log_probs[key]
        for key in spread_evenly(list(log_probs), options.tune or (50 if has_phones else 300))
    }

    with tempfile.TemporaryDirectory() as scratch:
        store_ngram(arpa := Path(scratch, "lm.arpa"), lm)
        if has_phones:
            make = flashlight_decoder(emissions.units, load_lexicon(lang / "lexicon/lexicon.txt"), arpa)
            name, start, steps = "flashlight, beam 500", (2.3, -0.5, 0.0), (0.4, 1.0, 0.8)
        else:
            make = pyctcdecode_decoder(emissions.units, lm.vocabulary, arpa)
            name, start, steps = "pyctcdecode, default beams", (0.5, 0.5, 0.5), (0.15, 1.0, 0.5)
    their_weights = tune_by_steps(
        cache(lambda weights: measure(make(*weights), sample, references)[1]), start, steps
    )
    systems: dict[str, Decode] = {name: make(*their_weights)}
    print(f"{name}: LM weight, word bonus and blank penalty {their_weights}", flush=True)

    ours = decoder_for(emissions.units, emissions.frame_rate, lm, lang / "lexicon", lang / "dictionary")
    for beam, margin in [(500, 12), (2000, 15)] if has_phones else [(100, 10), (200, 14)]:
        settings = SearchConfig(beam=beam, margin=margin)
        weights = tune_first_pass(
            lambda tried, s=settings: list(decode_all(ours, sample, sample, s, tried, 1)), references, {}
        )
        search = search_with(weights, beam, margin)
        systems[f"rehear, beam {beam}, margin {margin}"] = lambda x, s=search: [
            h.text for h in ours.decode(x, s, 10)
        ]
        print(f"rehear: {weights}", flush=True)

    timed = {key: log_probs[key] for key in spread_evenly(list(log_probs), options.utterances)}
    results = {name: measure(decode, timed, references) for name, decode in systems.items()}
    rows = [
        [name, *(f"{value:.2f}" for value in result), f"{next(iter(results.values()))[0] / result[0]:.1f}"]
        for name, result in results.items()
    ]
    print(*markdown_table([["search", "seconds", "WER", "10-best oracle", "speed-up"], *rows]), sep="\n")


if __name__ == "__main__":
    main()
