"""Stage 5: transcripts from the acoustic model alone."""

from rehear.stages.job import Job
from rehear.stages.transcripts import save_transcripts
from rehear.text.emissions import SPELLING, greedy_transcript, load_emissions


def decode_greedily(job: Job) -> None:
    emissions = load_emissions(job.inputs["emissions"], SPELLING)
    save_transcripts(
        job, {key: greedy_transcript(each, emissions.units) for key, each in emissions.log_probs.items()}
    )
