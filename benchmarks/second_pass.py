"""What each part of the second pass is worth, and what each shortcut costs.

    ./run.sh --config default && python benchmarks/second_pass.py exp/default

Weights are tuned on dev-clean-2 for each part. The shortcuts are compared under the weights of the first row
that has them all.
"""

import argparse
from collections.abc import Collection, Iterable
from pathlib import Path

from rehear.formats.nbest import Hypothesis, Nbest, read_nbest
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import pair_up, score_pairs
from rehear.nlm.corpora import Corpus
from rehear.nlm.evaluation import evaluate
from rehear.nlm.lstmp import load_neural_lm
from rehear.report.summary import markdown_table
from rehear.rescore.choice import SPLICE, rank, tune_second_pass
from rehear.rescore.language_models import Neural
from rehear.rescore.rescorer import Rescorer
from rehear.threads import available_cores, threaded_map

SETS = ("dev-clean-2", "test-clean")


def reduced(lists: Iterable[Nbest], depth: int, without: Collection[str]) -> list[Nbest]:
    def plain(each: Hypothesis) -> Hypothesis:
        return Hypothesis(
            text=each.text, scores={key: each.scores[key] for key in each.scores if key not in without}
        )

    return [
        Nbest(id=each.id, hyps=list(map(plain, each.hyps[:depth])), weights=each.weights) for each in lists
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    folder = parser.parse_args().experiment
    references = [read_table(folder / "data" / name / "text") for name in SETS]
    scored = [reduced(read_nbest(folder / "nlm_scores" / name / "nbest.jsonl"), 10**6, ()) for name in SETS]

    def wer(lists: Iterable[Nbest], reference: dict[str, str]) -> float:
        return score_pairs(*pair_up(reference, {each.id: each.best_text for each in lists})).wer

    first = list(map(wer, scored, references, strict=True))
    rows, tuned = [["first pass", *(f"{each:.2f}" for each in first), ""]], []
    has_backward = "nlm_backward" in scored[0][0].hyps[0].scores
    for label, depth, without, given in [
        ("neural LM, 10-best", 10, ("nlm_backward", "spelling"), {SPLICE: 0}),
        ("+ whole lists", 10**6, ("nlm_backward", "spelling"), {SPLICE: 0}),
        *[("+ backward LM", 10**6, ("spelling",), {SPLICE: 0})] * has_backward,
        ("+ the other head", 10**6, (), {SPLICE: 0}),
        ("+ splicing", 10**6, (), {}),
    ]:
        lists = [reduced(each, depth, without) for each in scored]
        tuned.append(
            tune_second_pass(
                lists[0], references[0], {"nlm", "nlm_backward"} & lists[0][0].hyps[0].scores.keys(), given
            )
        )
        rates = [
            wer((rank(each, tuned[-1]) for each in part), said)
            for part, said in zip(lists, references, strict=True)
        ]
        rows.append([label, *(f"{rate:.2f}" for rate in rates), f"{1 - rates[1] / first[1]:.1%}"])
    print(*markdown_table([["WER", *SETS, "test errors removed"], *rows]), "", sep="\n")

    model, lists, rows = folder / "nlm_tuned", reduced(scored[1], 10, ("nlm_backward", "spelling")), []
    for precision, softmax in [("float32", True), ("float32", False), ("int16", False), ("int8", False)]:
        rescorer = Rescorer([Neural(model, precision, softmax)], tuned[0])
        rate = wer(threaded_map(rescorer.rescore, lists, available_cores()), references[1])
        sizes = [
            (model / f"{name}.safetensors").stat().st_size
            for name in (precision.replace("float32", "model"), "model")
        ]
        rows.append(
            [
                precision + ", softmax" * softmax,
                f"{rate:.3f}",
                f"{sizes[0] / 1e6:.1f}",
                f"{sizes[0] / sizes[1]:.1%}",
            ]
        )
    print(*markdown_table([["neural LM, 10-best", "test WER", "MB", "size"], *rows]), sep="\n")

    trained = load_neural_lm(model)
    on_dev, log_z = evaluate(trained, Corpus(trained.vocabulary.encode_corpus(references[0].values())))
    print(f"\ndev: perplexity {on_dev:.1f}, log Z {log_z.mean():.2f} ± {log_z.std():.2f}")


if __name__ == "__main__":
    main()
