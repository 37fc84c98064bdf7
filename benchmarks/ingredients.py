"""What each ingredient of default.yaml's acoustic model is worth, in short runs of equal time.

    ./run.sh --config default --stop-stage 3 && python benchmarks/ingredients.py

Each row takes one thing away, and trains on one core. Its first pass is tuned and scored on dev-clean-2.
"""

import argparse
from pathlib import Path

from commands import REHEAR, run

from rehear.acoustic.model import FRAME_RATE, load_acoustic_model
from rehear.config.schema import SearchConfig
from rehear.formats.ark import open_archive
from rehear.formats.files import read_json
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import pair_up, score_pairs
from rehear.ngram.files import open_ngram
from rehear.search.first_pass import decode_all, for_tuning, tune_first_pass
from rehear.search.loading import decoder_for
from rehear.subsets import spread_evenly
from rehear.text.emissions import searched_head
from rehear.training.devices import prepare_for_emissions

ROWS = {
    "all": [],
    "no-crf": ["am.crf=false"],
    "no-word-ends": ["am.word_ends=false"],
    "no-phones": ["units.phones=false"],
    "no-centring": ["am.centre=false"],
    "no-pooling": ["am.pool_bins=1"],
    "no-inter-ctc": ["am.intermediate_layers=[]"],
    "no-augmentation": ["am.augment=null"],
    "no-muon": ["am.optimiser=adam", "am.lr=4e-3"],
    "another-seed": ["am.seed=1"],
}
SEARCH, TUNING_UTTERANCES = SearchConfig(beam=1000, margin=15, nbest=50), 300


def first_pass_wer(folder: Path) -> float:
    model, lang = load_acoustic_model(folder / "am"), folder / "lang"
    head, references = searched_head(model.units), read_table(folder / "data/dev-clean-2/text")
    features = open_archive(folder / "feats/dev-clean-2", "feats")
    log_probs = {key: model.emit([features[key]])[0][head] for key in references}
    decoder = decoder_for(
        model.units[head], FRAME_RATE, open_ngram(lang), lang / "lexicon", lang / "dictionary"
    )
    sample = spread_evenly(list(references), TUNING_UTTERANCES)
    weights = tune_first_pass(
        lambda tried: list(decode_all(decoder, log_probs, sample, for_tuning(SEARCH), tried, 1)),
        references,
        {},
    )
    lists = decode_all(decoder, log_probs, references, SEARCH.model_copy(update={"nbest": 10}), weights, 1)
    return score_pairs(*pair_up(references, {each.id: each.best_text for each in lists})).wer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--minutes", type=float, default=6)
    options = parser.parse_args()
    prepare_for_emissions("cpu")
    for name in options.rows:
        settings = [f"am.minutes={options.minutes}", "am.average=1", *ROWS[name]]
        folder = Path("exp", f"ingredients-{name}")
        flags = ["--config=default", "--nj=1", "--device=cpu", "--stage=3", "--stop-stage=4"]
        run(*REHEAR, "run", *flags, "--tag", folder.name, *(f"--set={each}" for each in settings))
        last = read_json(folder / "am/history.json")["epochs"][-1]
        print(f"{name}: WER {first_pass_wer(folder):.2f}, {last['step']} steps", flush=True)


if __name__ == "__main__":
    main()
