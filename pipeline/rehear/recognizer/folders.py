"""Where an experiment keeps what a recogniser needs. An export has the same layout."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rehear.errors import UserError
from rehear.formats.contents import content_files
from rehear.formats.model_folders import check_experiment, is_pretrained


@dataclass(frozen=True)
class ModelFolder:
    root: Path

    def find(self, *names: str) -> Path | None:
        """The first of these parts that the experiment has."""
        return next((self.root / name for name in names if (self.root / name).is_dir()), None)

    @property
    def is_pretrained(self) -> bool:
        return is_pretrained(self.root / "am")

    @property
    def search(self) -> tuple[Path | None, Path | None]:
        """The n-gram, and the weights that were tuned with it."""
        if self.find("tuning/redecode"):
            return self.find("lang/ngram_sampled"), self.find("tuning/redecode")
        return self.find("lang/ngram"), self.find("tuning/decode")

    @property
    def neural_lms(self) -> list[Path]:
        found = (self.find(f"{name}_tuned", name) for name in ("nlm", "nlm_backward"))
        return [path for path in found if path]

    def export(self, out: Path) -> None:
        """Copy the models and their weights, and nothing of the data that they were trained on."""
        check_experiment(self.root)
        if out.exists() and any(out.iterdir()):
            raise UserError(f"{out}: it is not empty; choose another folder")
        others = ("am", "lang/units", "lang/dictionary", "lang/lexicon", "tuning/rescore")
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".export") as scratch:
            for part in filter(None, [*map(self.find, others), *self.search, *self.neural_lms]):
                (copy := Path(scratch, "model") / part.relative_to(self.root)).mkdir(parents=True)
                for path in content_files(part):
                    shutil.copyfile(path, copy / path.name)
            Path(scratch, "model").replace(out)
