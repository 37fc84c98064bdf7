"""Stage 10: every pass on every set, in one table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from rehear.bias.lists import read_bias_lists
from rehear.bias.scoring import list_matchers, score_bias
from rehear.config.schema import Config
from rehear.formats.files import write_json, write_lines
from rehear.formats.nbest import read_nbest
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import oracle, pair_up, score_pairs
from rehear.report.passes import PASSES
from rehear.report.summary import summary_lines
from rehear.stages.bias_lists import LISTS_FILE
from rehear.stages.job import Job
from rehear.stages.store import seconds_spent


def summarise(
    job: Job, name: str, command: str, sets: Sequence[str], stages: Mapping[str, int], config: Config
) -> None:
    seconds: dict[int, float] = defaultdict(float)
    for artefact, folder in job.inputs.items():
        seconds[stages[artefact]] += seconds_spent(folder)
    results = {
        "version": 1,
        "sets": {each: _score_set(job, each, sets) for each in sets},
        "seconds": {stage: round(seconds[stage], 1) for stage in sorted(seconds)},
    }
    write_json(job.folder / "results.json", results)
    write_json(job.folder / "config.json", config.model_dump(mode="json"))
    write_lines(job.folder / "RESULTS.md", summary_lines(name, command, results))


def _score_set(job: Job, name: str, sets: Sequence[str]) -> dict[str, dict]:
    references, inputs = job.transcripts(f"data/{name}"), job.inputs
    passes = {
        each.key: read_table(inputs[f"{each.folder}/{name}"] / "text")
        for each in PASSES
        if all(f"{each.folder}/{other}" in inputs for other in sets)
    }
    if searched := inputs.get(f"redecode/{name}") or inputs.get(f"decode/{name}"):
        lists = (
            (nbest.id, [each.text for each in nbest.hyps]) for nbest in read_nbest(searched / "nbest.jsonl")
        )
        passes["oracle"] = oracle(references, lists)
    pairs = {kind: pair_up(references, hypotheses) for kind, hypotheses in passes.items()}
    scores = {kind: asdict(score_pairs(*pairs[kind])) for kind in pairs}
    if f"bias/{name}" in inputs:
        bias = read_bias_lists(inputs[f"bias/{name}"] / LISTS_FILE, job.normalisation)
        matchers = list_matchers(bias, references, job.speakers(f"data/{name}"))
        for kind in pairs:
            scores[kind] |= asdict(score_bias(*pairs[kind], matchers))
    return scores
