"""The command that trains a neural LM on a user's own text."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from rehear.cli.language_models import Texts
from rehear.cli.options import Device, Exact, Jobs, Language, normalisation
from rehear.errors import UserError
from rehear.progress import log
from rehear.threads import available_cores
lazy from rehear.config.loading import load_overrides
lazy from rehear.formats.files import read_json, write_json
lazy from rehear.ngram.mixing import relevance_weights
lazy from rehear.nlm.budget import Plan, affordable_words, train_for
lazy from rehear.nlm.corpora import Corpus
lazy from rehear.nlm.training import Texts as TrainingTexts
lazy from rehear.stages.fingerprints import digest, stat_digest
lazy from rehear.subsets import spread_evenly
lazy from rehear.text.corpora import open_corpora, read_dev_text
lazy from rehear.text.vocabulary import build_vocabulary
lazy from rehear.training.devices import prepare_device

_DEV_SENTENCES = 500  # enough to tell epochs apart


def nlm(
    texts: Texts,
    dev: Annotated[
        Path, Option(help="In-domain text that is not trained on. It sets the mix, and the stop.")
    ],
    out: Annotated[Path, Option(help="A new folder; or that of an interrupted run, which then goes on.")],
    fine_tune: Annotated[
        list[Path] | None, Option(help="In-domain text to end on. It joins the mix too.")
    ] = None,
    minutes: Annotated[float, Option(min=0.01, help="The most time to take, all told.")] = 10,
    backward: Annotated[bool, Option("--backward", help="Read right to left.")] = False,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Such as nlm.layers=2 or fine_tune.lr=1e-4."),
    ] = None,
    exact: Exact = False,
    language: Language = "en",
    nj: Jobs = None,
    device: Device = "auto",
) -> None:
    """Train a neural LM on a mix of text files, fine-tune it, and quantise it."""
    deadline = time.monotonic() + 60 * minutes
    config, settings = load_overrides(overrides or ()), normalisation(exact, language)
    if config.nlm is None or config.fine_tune is None:
        raise UserError("--set: the sections nlm and fine_tune cannot be null here")
    for section in config.model_fields_set - {"nlm", "fine_tune"}:
        raise UserError(f"--set: '{section}' has no effect here; only nlm and fine_tune do")
    if "epoch_words" in config.nlm.model_fields_set | config.fine_tune.model_fields_set:
        raise UserError("--set: epoch_words follows from the time here; give --minutes")
    paths = list(dict.fromkeys([*texts, *(fine_tune or ())]))
    if any(path.samefile(dev) for path in paths):
        raise UserError(
            f"{dev}: the dev text must not be among the training texts; set some lines aside for it"
        )
    request = digest([stat_digest([*paths, dev]), fine_tune, minutes, backward, overrides, settings])
    record = out / "request.json"
    if out.exists() and any(out.iterdir()) and not (record.exists() and read_json(record) == request):
        raise UserError(
            f"{out}: it holds other work, which would be lost; choose another folder or remove this"
        )
    for name in (config.nlm.weights or {}).keys() - map(str, paths):
        raise UserError(f"nlm.weights: '{name}' is not among the texts; name each as on the command line")
    if (out / "int8.safetensors").exists():
        log.info(f"{out}: already trained")
        return
    held_out = read_dev_text(dev, settings)
    out.mkdir(parents=True, exist_ok=True)
    vocabulary, tokens, _ = build_vocabulary(
        open_corpora(paths, settings, held_out), config.nlm.vocabulary, out
    )
    if empty := [name for name, ids in tokens.items() if not len(ids)]:
        raise UserError(f"{empty[0]}: there are no words to learn from")
    relevance = relevance_weights(tokens, vocabulary, vocabulary.encode_corpus(held_out))

    write_json(record, request)
    corpora = {name: Corpus(ids) for name, ids in tokens.items()}
    material = TrainingTexts(vocabulary, corpora, spread_evenly(held_out, _DEV_SENTENCES))
    in_domain = [str(path) for path in fine_tune or ()]
    mix = config.nlm.model_copy(update={"backward": backward or config.nlm.backward})
    plan, where = (
        Plan(mix, config.fine_tune, relevance, in_domain),
        prepare_device(device, nj or available_cores()),
    )
    train_for(affordable_words(deadline, material, plan, where, out), material, plan, where, out)
