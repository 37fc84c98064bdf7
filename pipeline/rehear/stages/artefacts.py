"""Something that a stage makes.

A maker is called with a job and the settings that the table lists, and never sees the config. So it cannot
depend on a setting that its folder's key leaves out. The job brings the normalisation, which is in every key.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from rehear.stages.job import Job

STAGES = {
    0: "download",
    1: "prepare",
    2: "features",
    3: "lang",
    4: "train_am",
    5: "decode",
    6: "train_nlm",
    7: "fine_tune",
    8: "redecode",
    9: "rescore",
    10: "score",
}
# The part of the `slurm` settings under which a maker runs. The others are light, or spread their own work.
_RESOURCES = {
    "prepare_text.make_corpora": "jobs",
    "units.make_dictionary": "jobs",
    "vocabulary.make_vocabulary": "jobs",
    "lang.make_ngram": "jobs",
    "lang.import_ngram": "jobs",
    "lang.make_lexicon": "jobs",
    "lang.weigh_corpora": "jobs",
    "decode.tune_search": "jobs",
    "sample_text.sample_text": "jobs",
    "rescore.add_scores": "jobs",
    "train_am.train_acoustic_model": "am",
    "train_nlm.train_neural_lm": "nlm",
    "train_nlm.tune_neural_lm": "nlm",
}


@dataclass(frozen=True)
class Artefact:
    stage: int
    name: str  # also the path of its link under exp/<name>/
    maker: str  # module.function, in rehear.stages
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)  # role: artefact
    outside: str = ""  # a digest of the files that it reads from outside the work folder

    @property
    def module(self) -> str:
        return "rehear.stages." + self.maker.partition(".")[0]

    @property
    def resources(self) -> str | None:
        return _RESOURCES.get(self.maker)

    @property
    def trains(self) -> bool:
        return self.resources in ("am", "nlm")

    def make(self, job: Job) -> None:
        """The maker is imported only now, so that planning never waits for torch."""
        getattr(import_module(self.module), self.maker.partition(".")[2])(job, **self.settings)
