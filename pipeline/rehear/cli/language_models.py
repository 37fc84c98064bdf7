"""Commands that build and measure language models."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rehear.cli.options import AsJson, Exact, Jobs, Language, normalisation
from rehear.errors import UserError
from rehear.threads import available_cores
lazy from rehear.config.loading import validate
lazy from rehear.config.schema import NgramConfig
lazy from rehear.formats.files import check_not_input, read_lines
lazy from rehear.ngram.building import build_ngram
lazy from rehear.ngram.files import is_ngram, open_ngram, store_ngram
lazy from rehear.rescore.language_models import open_language_model
lazy from rehear.text import vocabulary
lazy from rehear.text.corpora import open_corpora, read_dev_text
lazy from rehear.text.vocabulary import build_vocabulary

Texts = Annotated[list[Path], Argument(metavar="TEXT...", help="Files of one sentence a line.")]


def ngram(
    texts: Texts,
    out: Annotated[Path, Option(help="ARPA if it ends in .arpa or .arpa.gz, and else the fast format.")],
    order: Annotated[int | None, Option(min=1, max=6, help="The default is 4.")] = None,
    dev: Annotated[
        Path | None, Option(help="In-domain text, on which each file's weight is learned.")
    ] = None,
    prune: Annotated[str, Option(help="Drop n-grams seen at most this often, by length: 0,0,1.")] = "",
    vocabulary: Annotated[int | None, Option(min=1, help="Keep only this many words.")] = None,
    exact: Exact = False,
    language: Language = "en",
    nj: Jobs = None,
) -> None:
    """Estimate a modified Kneser-Ney n-gram. Given an n-gram in place of text, convert it."""
    check_not_input(out, [*texts, dev])
    settings = validate(NgramConfig, [("--prune", {"order": order or 4, "prune": prune.replace(" ", ",")})])
    jobs, text_settings = nj or available_cores(), normalisation(exact, language)
    if any(map(is_ngram, texts)):
        if len(texts) > 1 or order or dev or prune or vocabulary:
            raise UserError("an n-gram can only be converted, by itself; to change it, give the texts")
        store_ngram(out, open_ngram(texts[0], jobs), jobs)
        return
    held_out = read_dev_text(dev, text_settings) if dev else []
    words, corpora, _ = build_vocabulary(open_corpora(texts, text_settings, held_out), vocabulary)
    if not (corpora := {name: ids for name, ids in corpora.items() if len(ids)}):
        raise UserError(f"{texts[0]}: there are no words to learn from")
    model, _ = build_ngram(corpora, words, words.encode_corpus(held_out) if dev else None, settings)
    store_ngram(out, model, jobs)


def perplexity(
    lm: Annotated[Path, Argument(help="ARPA, a rehear n-gram, or a folder such as exp/demo/nlm_tuned.")],
    text: Annotated[Path, Argument(help="One sentence a line.")],
    exact: Exact = False,
    language: Language = "en",
    as_json: AsJson = False,
) -> None:
    """The perplexity of a text over the words that the LM knows and the sentence ends."""
    if not (lines := read_lines(text)):
        raise UserError(f"{text}: it holds no words")
    model, settings = open_language_model(lm, available_cores()), normalisation(exact, language)
    corpus = model.vocabulary.encode_corpus(model.vocabulary.best_reading(line, settings) for line in lines)
    value, oov = (
        vocabulary.perplexity(model.log_probs(corpus), corpus),
        int((corpus == vocabulary.UNKNOWN).sum()),
    )
    words = len(corpus) - len(lines)
    if as_json:
        print(json.dumps({"perplexity": value, "oov": oov, "words": words, "sentences": len(lines)}))
    else:
        print(f"perplexity {value:.2f} [ {len(lines)} sentences, {words} words, {oov} unknown ]")
