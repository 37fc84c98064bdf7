"""The command that runs the second pass on any recogniser's lists."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rehear.cli.options import Bias, Exact, Jobs, Language, Utt2Spk, load_bias, normalisation
from rehear.errors import UserError, first_few
from rehear.progress import log, progress
from rehear.threads import available_cores
lazy from rehear.formats.files import check_not_input, write_json
lazy from rehear.formats.foreign_nbest import open_nbest
lazy from rehear.formats.nbest import Nbest, write_nbest
lazy from rehear.formats.tables import write_table
lazy from rehear.rescore.choice import SPLICE, tune_second_pass
lazy from rehear.rescore.language_models import open_language_model
lazy from rehear.rescore.latency import Stopwatch
lazy from rehear.rescore.rescorer import Rescorer
lazy from rehear.text.normalise import normalise
lazy from rehear.text.transcripts import read_transcripts
lazy from rehear.threads import threaded_map
lazy from rehear.tuning.weights import describe_weights, read_weights


def rescore(
    nbest: Annotated[
        Path, Argument(help="Our JSON Lines, an ESPnet2 decode folder, or a Kaldi n-best folder.")
    ],
    lm: Annotated[list[Path], Option(help="An n-gram or a neural LM. May be repeated.")],
    out: Annotated[Path, Option(help="Kaldi text; or, if it ends in .jsonl, the reordered lists.")],
    tune: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="NBEST REF", help="Tune on these lists, and save the weights as OUT.weights.json."),
    ] = None,
    weights: Annotated[Path | None, Option(help="Weights that --tune has saved.")] = None,
    internal_lm: Annotated[
        list[Path] | None, Option(help="A bigram of the recogniser's own training transcripts, to subtract.")
    ] = None,
    bias: Bias = None,
    utt2spk: Utt2Spk = None,
    splice: Annotated[
        bool, Option("--splice", help="Let a new hypothesis join the best parts of several.")
    ] = False,
    depth: Annotated[int | None, Option(min=1, help="Rescore only this many of each list.")] = None,
    precision: Annotated[Literal["int8", "int16", "float32"], Option(help="Of neural LMs.")] = "int8",
    exact: Exact = False,
    language: Language = "en",
    nj: Jobs = None,
) -> None:
    """Rescore n-best lists with language models."""
    if tune and weights:
        raise UserError("give --tune or --weights, not both")
    if splice and not tune:
        raise UserError("--splice needs --tune; it is then saved with the weights")
    check_not_input(out, [nbest, nbest / "text", nbest / "nbest.jsonl", *lm, *(tune or ()), weights, bias])
    jobs, settings = nj or available_cores(), normalisation(exact, language)
    lists = open_nbest(nbest)
    lms, internal = (
        [open_language_model(path, jobs, precision) for path in paths] for paths in (lm, internal_lm or ())
    )
    rescorer = Rescorer(lms, read_weights(weights) if weights else None, settings, internal)
    if bias:
        bias_lists, speakers = load_bias(bias, settings, utt2spk, [each.id for each in open_nbest(nbest)])
        dev_ids = [each.id for each in open_nbest(tune[0])] if tune else []
        speakers = {key: bias_lists.guess_speaker(key) for key in dev_ids} | speakers
        finder_of = bias_lists.each(rescorer.span_finder, speakers)

    def with_scores(each: Nbest, biased: bool = bool(bias)) -> Nbest:
        finder = finder_of(each.id) if biased else None
        return rescorer.add_scores(each.model_copy(update={"hyps": each.hyps[:depth]}), finder)

    if tune:
        references = read_transcripts(tune[1], settings)
        if not (dev := [each for each in open_nbest(tune[0]) if each.id in references]):
            raise UserError(f"{tune[0]}: no list has an id of {tune[1]} ({first_few(references)})")
        rescorer.weights = {SPLICE: float(splice)}
        for biased in sorted({False, bool(bias)}):  # bias lists come second, and tune only their boost
            scored = progress(threaded_map(partial(with_scores, biased=biased), dev, jobs), "dev", len(dev))
            normal = [each.with_texts(lambda text: normalise(text, settings)) for each in scored]
            rescorer.weights = tune_second_pass(normal, references, rescorer.names, rescorer.weights)
        write_json(out.with_name(f"{out.name}.weights.json"), rescorer.weights)
        log.info(describe_weights(rescorer.weights))
    stopwatch = Stopwatch()
    ranked = progress(stopwatch.map(lambda each: rescorer.rank(with_scores(each)), lists, jobs), "rescoring")
    if ".jsonl" in out.suffixes:
        write_nbest(out, ranked)
    else:
        write_table(out, {each.id: " ".join(each.best_text.split()) for each in ranked})
    log.info(stopwatch.describe())
