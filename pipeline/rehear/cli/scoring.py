"""Commands that count errors."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rehear.cli.options import AsJson, Bias, Exact, Language, Utt2Spk, load_bias, normalisation
lazy from rehear.bias.scoring import describe_bias, list_matchers, score_bias
lazy from rehear.formats.foreign_nbest import open_nbest
lazy from rehear.metrics import error_rates
lazy from rehear.report.comparison import comparison_lines
lazy from rehear.text.transcripts import normalised_lists, read_transcripts


def score(
    ref: Path,
    hyp: Path,
    against: Annotated[Path | None, Option(help="Another system's text, for a paired test.")] = None,
    oracle: Annotated[
        Path | None, Option(help="N-best lists, of which to score the best possible choice.")
    ] = None,
    bias: Bias = None,
    utt2spk: Utt2Spk = None,
    exact: Exact = False,
    language: Language = "en",
    as_json: AsJson = False,
) -> None:
    """Word and character error rates of one Kaldi text file against another."""
    settings = normalisation(exact, language)
    references = read_transcripts(ref, settings)
    pairs = error_rates.pair_up(references, read_transcripts(hyp, settings))
    scored = error_rates.score_pairs(*pairs)
    result: dict[str, Any] = asdict(scored)
    lines = [error_rates.describe(scored)]
    if bias:
        beside = ref.parent / "utt2spk"
        lists, speakers = load_bias(
            bias, settings, utt2spk or (beside if beside.exists() else None), references
        )
        on_phrases = score_bias(*pairs, list_matchers(lists, references, speakers))
        result |= asdict(on_phrases)
        lines.append(describe_bias(on_phrases))
    if oracle:
        best = error_rates.oracle(references, normalised_lists(open_nbest(oracle), settings))
        result["oracle"] = error_rates.score_pairs(*error_rates.pair_up(references, best)).wer
        lines.append(f"%oracle {result['oracle']:.2f}")
    if against:
        other = error_rates.pair_up(references, read_transcripts(against, settings))[1]
        test = error_rates.compare_systems(*pairs, other)
        result["against"] = asdict(test)
        lines.append(
            "%difference {:+.2f} [ 95% interval {:+.2f} to {:+.2f}, p = {:.4f} ]".format(
                test.difference, *test.interval, test.p_value
            )
        )
    print(json.dumps(result) if as_json else "\n".join(lines))


def compare(experiments: Annotated[list[Path], Argument(metavar="EXP...")]) -> None:
    """Set experiments side by side: error rates, a paired test against the first, and settings."""
    print(*comparison_lines(experiments), sep="\n")
