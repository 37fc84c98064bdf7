"""Stage 5: the beam search, with its weights tuned on dev."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rehear.bias.lists import read_bias_lists
from rehear.config.schema import SearchConfig
from rehear.formats.files import read_json, write_json, write_lines
from rehear.formats.nbest import BIAS, BLANKS, NGRAM, WORDS
from rehear.ngram.files import open_ngram
from rehear.progress import log
from rehear.search.decoder import Decoder
from rehear.search.first_pass import decode_all, for_tuning, tune_first_pass
from rehear.search.loading import decoder_for
from rehear.search.phrases import CompiledPhrases
from rehear.stages.bias_lists import LISTS_FILE
from rehear.stages.job import Job
from rehear.stages.transcripts import save_transcripts
from rehear.subsets import spread_evenly
from rehear.text.emissions import Emissions, load_searched_emissions
from rehear.tuning.weights import describe_weights


def tune_search(job: Job, settings: SearchConfig) -> None:
    """With lists, only their boost is tuned. Other weights would learn that each rare word is on a list."""
    emissions, decoder, bias_of = _prepare(job)
    blanks = settings.blank_penalty and -settings.blank_penalty
    given = {
        NGRAM: settings.lm_weight,
        WORDS: settings.word_bonus,
        BLANKS: blanks,
        BIAS: settings.bias_weight,
    }
    if "plain" in job.inputs:
        given |= read_json(job.inputs["plain"] / "weights.json")
    references = job.transcripts("data")  # a user may have dropped some since the features were made
    ids = spread_evenly([key for key in emissions.log_probs if key in references], settings.tune_utterances)
    weights = tune_first_pass(
        lambda weights: list(
            decode_all(
                decoder, emissions.log_probs, ids, for_tuning(settings), weights, job.machine.jobs, bias_of
            )
        ),
        references,
        {name: weight for name, weight in given.items() if weight is not None},
    )
    log.info(describe_weights(weights))
    write_json(job.folder / "weights.json", weights)
    write_json(job.folder / "search.json", settings.model_dump(include={"beam", "margin", "nbest", "exact"}))


def decode_to_nbest(job: Job, settings: SearchConfig) -> None:
    ids, best = list(load_searched_emissions(job.inputs["emissions"]).log_probs), {}

    def lines() -> Iterator[str]:
        for key, (text, line) in zip(ids, job.spread(partial(_search, settings), ids), strict=True):
            best[key] = text
            yield line

    write_lines(job.folder / "nbest.jsonl", lines())
    save_transcripts(job, best)


def _search(settings: SearchConfig, job: Job, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each utterance's best text, and its line of the file."""
    (emissions, decoder, bias_of), weights = _prepare(job), read_json(job.inputs["weights"] / "weights.json")
    lists = decode_all(decoder, emissions.log_probs, ids, settings, weights, job.machine.jobs, bias_of)
    return ((nbest.best_text, nbest.to_line()) for nbest in lists)


def _prepare(job: Job) -> tuple[Emissions, Decoder, Callable[[str], CompiledPhrases | None]]:
    emissions, inputs = load_searched_emissions(job.inputs["emissions"]), job.inputs
    decoder = decoder_for(
        emissions.units,
        emissions.frame_rate,
        open_ngram(inputs["ngram"]),
        inputs["lexicon"],
        inputs.get("dictionary"),
    )
    if "bias" not in inputs:
        return emissions, decoder, lambda _: None
    lists = read_bias_lists(inputs["bias"] / LISTS_FILE, job.normalisation)
    return emissions, decoder, lists.each(decoder.compile, job.speakers("data"))
