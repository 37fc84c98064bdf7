"""An experiment: a config, its recipe, and where its work goes."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rehear.config.loading import find_config, load_config
from rehear.config.recipe import OWN_TEXT, TRANSCRIPTS, Recipe, TextSource, find_recipe, load_recipe
from rehear.config.schema import Config, Normalisation, Resources, SlurmConfig
from rehear.errors import UserError, suggest
from rehear.formats.model_folders import check_model, is_experiment, is_pretrained
from rehear.stages.fingerprints import find_files
from rehear.text.numbers import check_language
from rehear.threads import available_cores

_LONGEST_NAME = 120


@dataclass(frozen=True)
class Cluster:
    settings: SlurmConfig
    logs: Path


@dataclass(frozen=True)
class Machine:
    """How to do the work. Nothing here decides what is made, so nothing here makes a stage run again."""

    jobs: int
    device: str = "auto"
    allow_pipes: bool = False
    cluster: Cluster | None = None

    def inside_job(self, resources: Resources) -> Machine:
        return replace(self, jobs=resources.cpus, cluster=None)


@dataclass(frozen=True)
class Options:
    """The flags of run.sh."""

    recipe: str | None = None
    config: str | None = None
    overrides: Sequence[str] = ()
    corpus: Path | None = None
    workdir: Path = Path()
    tag: str | None = None
    force: bool = False
    jobs: int | None = None
    device: str = "auto"
    allow_pipes: bool = False


class Experiment:
    def __init__(self, options: Options) -> None:
        self.options = options
        config_path = _config_path(options)
        self.config: Config = load_config(config_path, options.overrides)
        self.config = self.config.model_copy(update={"recipe": options.recipe or self.config.recipe})
        self.recipe_folder = find_recipe(self.config.recipe)
        self.recipe: Recipe = load_recipe(self.recipe_folder)
        # Recipes that name no config all get the same one, whose name would not tell them apart.
        has_config = options.config or "config" in self.recipe.model_fields_set
        self.name = _name(config_path.stem if has_config else self.recipe_folder.name.lstrip("."), options)
        self.workdir = options.workdir.resolve()
        self.folder = self.workdir / "exp" / self.name
        cluster = Cluster(self.config.slurm, self.workdir / "exp/.slurm") if self.config.slurm else None
        # Under torchrun, the processes on one machine share its cores.
        jobs = max((options.jobs or available_cores()) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
        self.machine = Machine(jobs, options.device, options.allow_pipes, cluster)
        self.downloads = self.workdir / "downloads"
        # The folder that the recipe's paths start from.
        self.corpus = (
            options.corpus or (self.downloads if self.recipe.downloads else self.recipe_folder)
        ).resolve()
        text = self.config.text
        self.normalisation = Normalisation(normalise=text.normalise, language=text.language)
        self.text_sources = self._choose_text()
        model = self.config.model
        self.lender = Path(model).resolve() if model and is_experiment(Path(model)) else None
        is_ours = self.lender is not None and not is_pretrained(self.lender / "am")
        self.is_pretrained = bool(self.config.model) and not is_ours
        lent_phones = self.lender is not None and (self.lender / "lang/dictionary").exists()
        self.has_phones = lent_phones if self.config.model else self.config.units.phones

    @property
    def command(self) -> str:
        """The flags that decide the results, as one would type them."""
        options = self.options
        flags = [("--recipe", options.recipe), ("--config", options.config)]
        flags += [("--set", override) for override in options.overrides]
        return shlex.join(["./run.sh", *(word for flag, value in flags if value for word in (flag, value))])

    def check(self) -> None:
        """Refuse now what would otherwise fail hours later."""
        config = self.config
        if config.model:
            check_model(Path(config.model))
        elif not self.recipe.train:
            raise UserError("the recipe has no 'train' set; add one, or name an acoustic model with --model")
        if config.ngram and not (
            self.recipe.train or self.text_sources or (config.ngram.file and not config.nlm)
        ):
            raise UserError("there is no text for the language models; add 'text' to the recipe")
        if not config.model and config.units.phones and not self.recipe.dictionary:
            raise UserError("units.phones needs a 'dictionary' in the recipe; add one, or set it to false")
        corpora = [TRANSCRIPTS, *self.text_sources]
        if config.nlm and config.nlm.weights is not None:
            for name in config.nlm.weights.keys() - corpora:
                raise UserError(f"nlm.weights: there is no corpus '{name}'; {suggest(name, corpora)}")
            if not any(config.nlm.weights.values()):
                raise UserError("nlm.weights: give at least one corpus a weight above zero")
        if config.slurm and not all(map(shutil.which, ["sbatch", "srun"])):
            raise UserError("the config asks for Slurm, but sbatch is not on the PATH; set slurm to null")
        if config.text.normalise and config.text.language != "en":
            check_language(config.text.language)

    def find_own_files(self, pattern: str, setting: str) -> list[Path]:
        """What a path in the config means. It counts from the current folder, or else from the corpus."""
        for root in (Path.cwd(), self.corpus):
            if found := find_files(root, os.path.expanduser(pattern)):  # noqa: PTH111 (it may be a glob)
                return found
        raise UserError(f"{setting}: {pattern}: not found")

    @cached_property
    def bias_files(self) -> list[Path]:
        patterns = self.recipe.bias if self.config.bias.lists is None else self.config.bias.lists
        return [*self.find_own_files(each, "bias.lists") for each in patterns]

    def check_programs(self) -> None:
        if self.config.features.perturb and not shutil.which("sox"):
            raise UserError("features.perturb needs the `sox` program, which is not on the PATH; install it")

    def _choose_text(self) -> dict[str, TextSource]:
        text, available = self.config.text, self.recipe.text
        if self.config.ngram is None:
            return {}
        for name in set(text.corpora or ()) - available.keys():
            raise UserError(f"text.corpora: the recipe has no corpus '{name}'; {suggest(name, available)}")
        sources = {
            name: available[name] for name in available if text.corpora is None or name in text.corpora
        }
        if text.files:
            paths = tuple(str(Path(path).expanduser().absolute()) for path in text.files)
            sources[OWN_TEXT] = TextSource(paths=paths, in_domain=True)
        return sources


def _config_path(options: Options) -> Path:
    if options.config:
        return find_config(options.config, Path())
    folder = find_recipe(options.recipe or Config.model_fields["recipe"].default)
    return find_config(load_recipe(folder).config, folder)


def _name(stem: str, options: Options) -> str:
    if options.tag is not None:
        if not options.tag or options.tag.startswith(".") or "/" in options.tag:
            raise UserError(f"--tag '{options.tag}': give a plain folder name")
        return options.tag
    name = "+".join([stem, *options.overrides])
    plain = re.sub(r"[^\w.,=+-]+", "_", name)
    if plain == name and len(name.encode()) <= _LONGEST_NAME:
        return name
    # Different overrides must not end up with one name.
    shortened = plain.encode()[:_LONGEST_NAME].decode(errors="ignore")
    return f"{shortened}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
