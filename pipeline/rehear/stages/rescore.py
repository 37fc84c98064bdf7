"""Stage 9: the second pass's scores, its weights, and its choice from each list."""

from rehear.formats.files import write_json
from rehear.formats.nbest import BIAS, Hypothesis, Nbest, read_nbest, write_nbest
from rehear.progress import log, progress
from rehear.rescore.choice import SPLICE, rank, tune_second_pass
from rehear.rescore.language_models import Neural
from rehear.rescore.latency import Stopwatch
from rehear.rescore.other_head import add_spelling_scores
from rehear.rescore.rescorer import Rescorer
from rehear.stages.job import Job
from rehear.stages.transcripts import save_transcripts
from rehear.subsets import spread_evenly
from rehear.text.emissions import SPELLING, load_emissions
from rehear.text.units import load_pieces
from rehear.tuning.weights import Weights, describe_weights, read_weights

_LISTS = "nbest.jsonl"
_ENOUGH_LISTS = 3000  # to tune a handful of weights


def add_scores(job: Job, depth: int, precision: str, blind: bool) -> None:
    """They are kept, so that new weights need no model. A `blind` pass forgets what was biased."""
    lms = [Neural(folder, precision) for role, folder in job.inputs.items() if role.startswith("nlm")]
    rescorer, stopwatch = Rescorer(lms, normalisation=job.normalisation), Stopwatch()
    if has_other_head := "units" in job.inputs:
        pieces, emissions = (
            load_pieces(job.inputs["units"]),
            load_emissions(job.inputs["emissions"], SPELLING),
        )

    def with_scores(nbest: Nbest) -> Nbest:
        nbest = nbest.model_copy(update={"hyps": nbest.hyps[:depth]})
        if has_other_head:
            nbest = add_spelling_scores(nbest, emissions.log_probs[nbest.id], pieces)
        return rescorer.add_scores(forget_bias(nbest) if blind else nbest)

    lists = stopwatch.map(with_scores, read_nbest(job.inputs["decode"] / _LISTS), job.machine.jobs)
    write_nbest(job.folder / _LISTS, progress(lists, "neural LM"))
    write_json(job.folder / "latency.json", stopwatch.percentiles())
    log.info(stopwatch.describe())


def choose_weights(job: Job, names: list[str], given: Weights, depth: int, precision: str) -> None:
    """As in the first pass, bias lists tune only their boost."""
    if "plain" in job.inputs:
        given = {SPLICE: 0.0} | read_weights(job.inputs["plain"] / "weights.json")
    references = job.transcripts("dev")
    sample = set(spread_evenly(list(references), _ENOUGH_LISTS))
    lists = [nbest for nbest in read_nbest(job.inputs["nbest"] / _LISTS) if nbest.id in sample]
    weights = tune_second_pass(lists, references, names, given)
    log.info(describe_weights(weights))
    write_json(job.folder / "weights.json", weights)
    write_json(job.folder / "rescore.json", {"nbest": depth, "precision": precision})


def choose_transcripts(job: Job) -> None:
    weights = read_weights(job.inputs["weights"] / "weights.json")
    save_transcripts(
        job, {each.id: rank(each, weights).best_text for each in read_nbest(job.inputs["nbest"] / _LISTS)}
    )


def forget_bias(nbest: Nbest) -> Nbest:
    def without(values: Weights) -> Weights:
        return {name: value for name, value in values.items() if name != BIAS}

    hyps = [Hypothesis(text=each.text, scores=without(each.scores)) for each in nbest.hyps]
    return Nbest(id=nbest.id, hyps=hyps, weights=without(nbest.weights))
