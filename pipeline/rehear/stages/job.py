"""What the maker of an artefact is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from rehear.config.schema import Normalisation
from rehear.formats.datadir import load_data_dir
from rehear.stages.experiment import Machine
from rehear.text.transcripts import read_transcripts
lazy from rehear.stages.slurm import run_array


@dataclass(frozen=True)
class Job:
    name: str  # of the artefact
    folder: Path  # to fill
    inputs: Mapping[str, Path]  # finished folders, under the roles that the artefact table gives them
    machine: Machine
    normalisation: Normalisation

    def transcripts(self, role: str) -> dict[str, str]:
        """The text of a data dir among the inputs. It is normalised here, since users edit data dirs."""
        return read_transcripts(self.inputs[role] / "text", self.normalisation)

    def spread[Item, Result](
        self, work: Callable[[Job, Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> Iterable[Result]:
        """What `work` yields for the items, in order. On a cluster they are shared out over a job array."""
        if not (cluster := self.machine.cluster):
            return work(self, items)
        inside = replace(self, machine=self.machine.inside_job(cluster.settings.jobs))
        count = min(cluster.settings.shards, len(items))
        bounds = pairwise(shard * len(items) // count for shard in range(count + 1))
        shards = [partial(work, inside, items[start:stop]) for start, stop in bounds]
        return run_array(shards, self.name, cluster)

    def speakers(self, role: str) -> dict[str, str]:
        return {utterance.id: utterance.speaker for utterance in load_data_dir(self.inputs[role])}
