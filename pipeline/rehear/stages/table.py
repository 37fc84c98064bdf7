"""The table of what each stage makes, from which settings and which other artefacts."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rehear.config.recipe import TRANSCRIPTS, local_script
from rehear.formats.files import files_under
from rehear.sources import PACKAGE
from rehear.stages.artefacts import Artefact
from rehear.stages.experiment import Experiment
from rehear.stages.fingerprints import content_digest, find_files, stat_digest


def list_artefacts(experiment: Experiment) -> list[Artefact]:
    """In an order in which they can be made."""
    config = experiment.config
    artefacts = [*_data_dirs(experiment), *(_given_model if config.model else _trained_model)(experiment)]
    artefacts += _emissions(experiment)
    if config.ngram:
        artefacts += [*_language(experiment), *_first_pass(experiment)]
        if config.nlm:
            artefacts += [*_neural_lms(experiment), *_second_pass(experiment)]
    summary = {"name": experiment.name, "command": experiment.command, "sets": experiment.recipe.scored_sets}
    stages = {artefact.name: artefact.stage for artefact in artefacts}
    everything = {name: name for name in stages}
    settings = summary | {"stages": stages, "config": config}
    artefacts.append(Artefact(10, "score", "score.summarise", settings, everything))
    inputs, templates = everything | {"score": "score"}, sorted(PACKAGE.glob("report/templates/*"))
    artefacts.append(
        Artefact(10, "report", "report.write_report", summary, inputs, content_digest(templates))
    )
    return sorted(artefacts, key=lambda artefact: artefact.stage)


def _data_dirs(experiment: Experiment) -> Iterator[Artefact]:
    for name in experiment.recipe.sets:
        source = experiment.recipe.speech[name]
        path = (experiment.corpus / source.path).resolve()
        files = stat_digest(files_under(path)) + _script(source.layout)
        settings = {"source": path, "layout": source.layout}
        yield Artefact(1, f"data/{name}", "prepare_speech.make_data_dir", settings, outside=files)


def _features(experiment: Experiment, name: str) -> Artefact:
    features = experiment.config.features
    perturb = features.perturb if name == experiment.recipe.train else ()
    settings = {"settings": features.model_copy(update={"perturb": perturb})}
    return Artefact(2, f"feats/{name}", "features.make_features", settings, {"data": f"data/{name}"})


def _trained_model(experiment: Experiment) -> Iterator[Artefact]:
    config, recipe = experiment.config, experiment.recipe
    yield from (_features(experiment, name) for name in recipe.sets)
    train = {"train": f"data/{recipe.train}"}
    units = config.units.model_copy(update={"phones": False})
    yield Artefact(3, "lang/units", "units.make_units", {"settings": units}, train)
    inputs = train | {"train_feats": f"feats/{recipe.train}", "units": "lang/units"}
    inputs |= {"dev": f"data/{recipe.dev}", "dev_feats": f"feats/{recipe.dev}"}
    if config.units.phones and recipe.dictionary:
        paths = find_files(experiment.corpus, recipe.dictionary)
        yield Artefact(
            3, "lang/dictionary", "units.make_dictionary", {"paths": paths}, outside=stat_digest(paths)
        )
        inputs["dictionary"] = "lang/dictionary"
    start = stat_digest(Path(config.am.init_from).glob("am/model.*")) if config.am.init_from else ""
    yield Artefact(4, "am", "train_am.train_acoustic_model", {"settings": config.am}, inputs, start)


def _given_model(experiment: Experiment) -> Iterator[Artefact]:
    lender, model = experiment.lender, str(experiment.config.model)
    if lender is None:
        files = stat_digest(sorted(Path(model).glob("*.*")))
        yield Artefact(4, "am", "pretrained.fetch_model", {"name": model}, outside=files)
        return
    if not experiment.is_pretrained:
        yield from (_features(experiment, name) for name in experiment.recipe.scored_sets)
    for stage, name in [(3, "lang/units"), (3, "lang/dictionary"), (4, "am")]:
        if (source := (lender / name).resolve()).exists():
            files = stat_digest(sorted(source.glob("*.*")))
            yield Artefact(stage, name, "borrow.copy_model", {"source": source}, outside=files)


def _emissions(experiment: Experiment) -> Iterator[Artefact]:
    for name in experiment.recipe.scored_sets:
        if experiment.is_pretrained:
            yield Artefact(
                5, f"emissions/{name}", "pretrained.make_emissions", {}, {"am": "am", "audio": f"data/{name}"}
            )
        else:
            yield Artefact(
                5, f"emissions/{name}", "emit.make_emissions", {}, {"am": "am", "feats": f"feats/{name}"}
            )
        yield Artefact(5, f"greedy/{name}", "greedy.decode_greedily", {}, _speech(name))


def _language(experiment: Experiment) -> Iterator[Artefact]:
    config, recipe = experiment.config, experiment.recipe
    assert config.ngram
    words = {"vocabulary": "lang/vocabulary"}
    if config.nlm or not config.ngram.file:
        yield _lm_text(experiment)
        size = {"size": config.text.vocabulary}
        yield Artefact(3, "lang/vocabulary", "vocabulary.make_vocabulary", size, {"text": "data/text"})
    if config.ngram.file:
        paths = experiment.find_own_files(config.ngram.file, "ngram.file")[:1]
        yield Artefact(3, "lang/ngram", "lang.import_ngram", {"path": paths[0]}, outside=stat_digest(paths))
        words = {"vocabulary": "lang/ngram"}
    else:
        inputs = words | {"dev": f"data/{recipe.dev}"}
        yield Artefact(3, "lang/ngram", "lang.make_ngram", {"settings": config.ngram}, inputs)
    own = experiment.find_own_files(config.text.lexicon, "text.lexicon") if config.text.lexicon else []
    inputs = words | _dictionary(experiment)
    yield Artefact(3, "lang/lexicon", "lang.make_lexicon", {"own": own}, inputs, stat_digest(own))


def _lm_text(experiment: Experiment) -> Artefact:
    recipe = experiment.recipe
    corpora = {
        name: (source.layout, [*find_files(experiment.corpus, each) for each in source.paths])
        for name, source in experiment.text_sources.items()
    }
    files = "".join(stat_digest(paths) + _script(layout) for layout, paths in corpora.values())
    sets = {"train" if name == recipe.train else f"held_out/{name}": f"data/{name}" for name in recipe.sets}
    return Artefact(1, "data/text", "prepare_text.make_corpora", {"corpora": corpora}, sets, files)


def _first_pass(experiment: Experiment) -> Iterator[Artefact]:
    if paths := experiment.bias_files:
        for name in experiment.recipe.scored_sets:
            inputs = {"data": f"data/{name}"}
            yield Artefact(
                5, f"bias/{name}", "bias_lists.gather_lists", {"paths": paths}, inputs, stat_digest(paths)
            )
    yield from _search(experiment, 5, "decode", "lang/ngram")


def _search(experiment: Experiment, stage: int, folder: str, ngram: str) -> Iterator[Artefact]:
    """With bias lists, the weights are tuned without them first, under `_no_list`. The boost follows."""
    settings = {"settings": experiment.config.decode}
    dev, sets = experiment.recipe.dev, experiment.recipe.scored_sets

    def inputs(name: str, biased: bool) -> dict[str, str]:
        graph = {"lexicon": "lang/lexicon", "ngram": ngram} | _dictionary(experiment)
        return graph | _speech(name) | ({"bias": f"bias/{name}"} if biased else {})

    def decoding(folder: str, biased: bool, names: Iterable[str]) -> Iterator[Artefact]:
        for name in names:
            weighted = inputs(name, biased) | {"weights": f"tuning/{folder}"}
            yield Artefact(stage, f"{folder}/{name}", "decode.decode_to_nbest", settings, weighted)

    biased = bool(experiment.bias_files)
    plain = f"{folder}_no_list" if biased else folder
    yield Artefact(stage, f"tuning/{plain}", "decode.tune_search", settings, inputs(dev, False))
    if biased:
        is_compared = experiment.config.bias.compare and folder == "decode"
        for_second_pass = [dev] if experiment.config.nlm else []
        yield from decoding(plain, False, sets if is_compared else for_second_pass)
        with_lists = inputs(dev, True) | {"plain": f"tuning/{plain}"}
        yield Artefact(stage, f"tuning/{folder}", "decode.tune_search", settings, with_lists)
    yield from decoding(folder, biased, sets)


def _neural_lms(experiment: Experiment) -> Iterator[Artefact]:
    config = experiment.config
    assert config.nlm
    text = {"dev": f"data/{experiment.recipe.dev}", "vocabulary": "lang/vocabulary"}
    yield Artefact(6, "lang/relevance", "lang.weigh_corpora", {}, text)
    in_domain = [TRANSCRIPTS, *(name for name, source in experiment.text_sources.items() if source.in_domain)]
    for name, final in _final_lms(experiment).items():
        settings: dict[str, Any] = {"settings": config.nlm.model_copy(update={"backward": name != "nlm"})}
        yield Artefact(6, name, "train_nlm.train_neural_lm", settings, text | {"relevance": "lang/relevance"})
        if config.fine_tune:
            settings = {"settings": config.fine_tune, "in_domain": in_domain}
            yield Artefact(7, final, "train_nlm.tune_neural_lm", settings, text | {"nlm": name})
    if config.redecode.samples:
        inputs = {"nlm": _final_lms(experiment)["nlm"], "vocabulary": "lang/vocabulary"}
        yield Artefact(
            8, "lang/samples", "sample_text.sample_text", {"words": config.redecode.samples}, inputs
        )
        inputs = text | {"samples": "lang/samples"}
        yield Artefact(8, "lang/ngram_sampled", "lang.make_ngram", {"settings": config.ngram}, inputs)
        yield from _search(experiment, 8, "redecode", "lang/ngram_sampled")


def _second_pass(experiment: Experiment) -> Iterator[Artefact]:
    """A `kind` ends the names: `_no_list` is as in `_search`, and `_blind` forgets what was biased."""
    config, recipe, lms = experiment.config, experiment.recipe, _final_lms(experiment)
    searched = "redecode" if config.redecode.samples else "decode"
    scoring = {"depth": config.rescore.nbest, "precision": config.rescore.precision}

    def scores(kind: str, folder: str, name: str) -> Artefact:
        inputs = {**lms, "decode": f"{folder}/{name}"}
        if experiment.has_phones:
            inputs |= {"units": "lang/units", "emissions": f"emissions/{name}"}
        settings = scoring | {"blind": kind == "_blind"}
        return Artefact(9, f"nlm_scores{kind}/{name}", "rescore.add_scores", settings, inputs)

    def tuning(kind: str, more: Mapping[str, str]) -> Artefact:
        settings = scoring | {"names": list(lms), "given": config.rescore.weights}
        inputs = {"dev": f"data/{recipe.dev}", "nbest": f"nlm_scores{kind}/{recipe.dev}", **more}
        return Artefact(9, f"tuning/rescore{kind}", "rescore.choose_weights", settings, inputs)

    kinds: dict[str, dict[str, str]] = {"": {}}
    if experiment.bias_files:
        yield from (scores("_no_list", f"{searched}_no_list", recipe.dev), tuning("_no_list", {}))
        kinds = {"": {"plain": "tuning/rescore_no_list"}} | ({"_blind": {}} if config.bias.compare else {})
    for kind, more in kinds.items():
        yield from (scores(kind, searched, name) for name in recipe.scored_sets)
        yield tuning(kind, more)
        for name in recipe.scored_sets:
            inputs = {
                "data": f"data/{name}",
                "nbest": f"nlm_scores{kind}/{name}",
                "weights": f"tuning/rescore{kind}",
            }
            yield Artefact(9, f"rescore{kind}/{name}", "rescore.choose_transcripts", {}, inputs)


def _final_lms(experiment: Experiment) -> Mapping[str, str]:
    """The artefact that rescores, for each neural LM."""
    config = experiment.config
    names = ["nlm", "nlm_backward"] if config.nlm and config.nlm.backward else ["nlm"]
    return {name: f"{name}_tuned" if config.fine_tune else name for name in names}


def _dictionary(experiment: Experiment) -> dict[str, str]:
    return {"dictionary": "lang/dictionary"} if experiment.has_phones else {}


def _speech(name: str) -> dict[str, str]:
    return {"data": f"data/{name}", "emissions": f"emissions/{name}"}


def _script(layout: str) -> str:
    return content_digest([local_script(layout)]) if local_script(layout).is_file() else ""
