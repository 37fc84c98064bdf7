"""Stage 10: report.html."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rehear.errors import UserError
from rehear.formats.audio import read_utterances
from rehear.formats.datadir import load_data_dir
from rehear.formats.files import read_json, write_lines
from rehear.formats.nbest import read_nbest
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import pair_up
from rehear.progress import log
from rehear.report.clips import Clip, data_url, make_clip
from rehear.report.differences import describe_differences
from rehear.report.page import render_report
from rehear.report.passes import PASSES
from rehear.rescore.choice import rank
from rehear.stages.job import Job
from rehear.subsets import spread_evenly
from rehear.text.emissions import SPELLING, greedy_hypothesis, load_emissions
from rehear.tuning.weights import read_weights

_MODELS = {
    "am": "Acoustic model",
    "nlm": "Neural LM",
    "nlm_tuned": "Neural LM, fine-tuning",
    "nlm_backward": "Backward LM",
    "nlm_backward_tuned": "Backward LM, fine-tuning",
}
_MIXES = {"lang/ngram": "n-gram", "nlm": "neural LM", "nlm_tuned": "fine-tuning"}
_CLIPS, _CLIP_WORDS = 3, range(5, 15)


def write_report(job: Job, name: str, command: str, sets: Sequence[str]) -> None:
    curves = {
        title: data_url("image/png", path.read_bytes()) for title, path in _files(job, _MODELS, "curves.png")
    }
    latencies = {f"nlm_scores/{each}": each for each in sets}
    page = render_report(
        name=name,
        command=command,
        results=read_json(job.inputs["score"] / "results.json"),
        curves=curves,
        mixes={title: read_json(path) for title, path in _files(job, _MIXES, "weights.json")},
        latency={title: read_json(path) for title, path in _files(job, latencies, "latency.json")},
        details=[_details(job, each) for each in reversed(sets)],
        clips=_clips(job, sets[-1]),
    )
    write_lines(job.folder / "report.html", [page])


def _files(job: Job, titles: Mapping[str, str], name: str) -> Iterator[tuple[str, Path]]:
    found = ((title, job.inputs[role] / name) for role, title in titles.items() if role in job.inputs)
    return ((title, path) for title, path in found if path.exists())


def _details(job: Job, name: str) -> dict[str, Any]:
    """The last pass, beside the one that it builds on."""
    steps = [each for each in PASSES if each.key not in ("no_list", "rescored_blind")]
    passes = [each for each in steps if f"{each.folder}/{name}" in job.inputs]
    before, after = passes[-2:][0], passes[-1]
    references, speakers = job.transcripts(f"data/{name}"), job.speakers(f"data/{name}")
    texts = [
        pair_up(references, read_table(job.inputs[f"{each.folder}/{name}"] / "text"))[1]
        for each in (before, after)
    ]
    details = describe_differences(references, speakers, *texts)
    return {"name": name, "passes": [before.label, after.label], **details}


def _clips(job: Job, name: str) -> list[Clip]:
    inputs, references = job.inputs, job.transcripts(f"data/{name}")
    utterances = [
        each
        for each in load_data_dir(inputs[f"data/{name}"])
        if len(references[each.id].split()) in _CLIP_WORDS
    ]
    chosen = {each.id: each for each in spread_evenly(utterances, _CLIPS)}
    emissions = load_emissions(inputs[f"emissions/{name}"], SPELLING)
    heard = {
        key: greedy_hypothesis(emissions.log_probs[key], emissions.units, emissions.frame_rate)
        for key in chosen
    }
    with_lists = (inputs.get(f"{each}/{name}") for each in ("nlm_scores", "redecode", "decode"))
    if last := next(filter(None, with_lists), None):
        lists = [nbest for nbest in read_nbest(last / "nbest.jsonl") if nbest.id in chosen]
        if tuning := inputs.get("tuning/rescore"):
            lists = [rank(nbest, read_weights(tuning / "weights.json")) for nbest in lists]
        heard |= {nbest.id: nbest.hyps[0] for nbest in lists if nbest.best_text}
    try:
        return [
            make_clip(
                key, references[key], next(read_utterances([each], job.machine.allow_pipes)), heard[key]
            )
            for key, each in chosen.items()
        ]
    except UserError as error:
        log.warning(f"the report has no audio: {error}")
        return []
