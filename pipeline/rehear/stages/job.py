"""What the maker of an artefact is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from rehear.config.schema import Normalisation
from rehear.formats.datadir import load_data_dir
from rehear.stages.experiment import Machine
from rehear.text.transcripts import read_transcripts

Item = TypeVar("Item")


@dataclass(frozen=True)
class Job:
    folder: Path  # to fill
    inputs: Mapping[str, Path]  # finished folders, under the roles that the artefact table gives them
    machine: Machine
    normalisation: Normalisation

    def transcripts(self, role: str) -> dict[str, str]:
        """The text of a data dir among the inputs. It is normalised here, since users edit data dirs."""
        return read_transcripts(self.inputs[role] / "text", self.normalisation)

    def speakers(self, role: str) -> dict[str, str]:
        return {utterance.id: utterance.speaker for utterance in load_data_dir(self.inputs[role])}


def spread_evenly(items: Sequence[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
