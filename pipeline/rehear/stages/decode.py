"""Stage 5: the beam search, with its weights tuned on dev."""

from collections.abc import Callable

from rehear.bias.lists import read_bias_lists
from rehear.config.schema import SearchConfig
from rehear.formats.files import read_json, write_json
from rehear.formats.nbest import BIAS, BLANKS, NGRAM, WORDS, read_nbest, write_nbest
from rehear.ngram.files import open_ngram
from rehear.progress import log
from rehear.search.decoder import Decoder
from rehear.search.first_pass import compiling, decode_all, tune_first_pass
from rehear.search.loading import decoder_for
from rehear.search.phrases import CompiledPhrases
from rehear.stages.bias_lists import LISTS_FILE
from rehear.stages.job import Job, spread_evenly
from rehear.stages.transcripts import save_transcripts
from rehear.text.emissions import Emissions, load_searched_emissions
from rehear.tuning.weights import describe_weights


def tune_search(job: Job, settings: SearchConfig) -> None:
    emissions, decoder, bias_of = _prepare(job)
    blanks = settings.blank_penalty and -settings.blank_penalty
    given = {
        NGRAM: settings.lm_weight,
        WORDS: settings.word_bonus,
        BLANKS: blanks,
        BIAS: settings.bias_weight,
    }
    ids = spread_evenly(list(emissions.log_probs), settings.tune_utterances)
    sample = {key: emissions.log_probs[key] for key in ids}
    weights = tune_first_pass(
        lambda weights: list(decode_all(decoder, sample, settings, weights, job.machine.jobs, bias_of)),
        job.transcripts("data"),
        {name: weight for name, weight in given.items() if weight is not None},
    )
    log.info(describe_weights(weights))
    write_json(job.folder / "weights.json", weights)
    write_json(job.folder / "search.json", settings.model_dump(include={"beam", "margin", "nbest"}))


def decode_to_nbest(job: Job, settings: SearchConfig) -> None:
    (emissions, decoder, bias_of), path = _prepare(job), job.folder / "nbest.jsonl"
    weights = read_json(job.inputs["weights"] / "weights.json")
    write_nbest(path, decode_all(decoder, emissions.log_probs, settings, weights, job.machine.jobs, bias_of))
    save_transcripts(job, {nbest.id: nbest.best_text for nbest in read_nbest(path)})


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
    return emissions, decoder, compiling(decoder, lists, job.speakers("data"))
