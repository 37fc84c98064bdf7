"""Commands that run the recipe."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from rehear.errors import UserError, suggest
from rehear.progress import log
lazy from rehear.config.loading import ROOT
lazy from rehear.stages.artefacts import STAGES
lazy from rehear.stages.cleaning import remove_folder, size_of, unused_folders
lazy from rehear.stages.experiment import Experiment, Options
lazy from rehear.stages.runner import Runner
lazy from rehear.stages.table import list_artefacts
lazy from rehear.stages.team import in_team, launch, lead_or_follow


def run(context: typer.Context) -> None:
    """Run the recipe. Takes the flags of run.sh."""
    environment = os.environ | {"REHEAR_PYTHON": sys.executable}
    os.execvpe("bash", ["bash", str(ROOT / "run.sh"), *context.args], environment)


def stage(
    name: Annotated[str, Argument(help="A stage's number or name; or 'plan', to list those that have work.")],
    recipe: str | None = None,
    config: str | None = None,
    overrides: Annotated[list[str] | None, Option("--set")] = None,
    first: Annotated[int, Option("--stage", min=0, max=10, help="For 'plan'.")] = 0,
    last: Annotated[int, Option("--stop-stage", min=0, help="For 'plan'.")] = 10,
    model: str | None = None,
    bias: list[str] | None = None,
    corpus: Path | None = None,
    workdir: Path = Path(),
    tag: str | None = None,
    force: Annotated[bool, Option("--force")] = False,
    nj: Annotated[int | None, Option(min=1)] = None,
    processes: Annotated[int, Option(min=1)] = 1,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    allow_pipes: Annotated[bool, Option("--allow-pipes")] = False,
) -> None:
    """Run one stage alone. `rehear run --help` explains the flags."""
    shortcuts = {"model": model, "bias.lists": bias}
    overrides = [
        *(overrides or ()),
        *(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in shortcuts.items() if value),
    ]
    options = Options(recipe, config, overrides, corpus, workdir, tag, force, nj, device, allow_pipes)
    experiment = Experiment(options)
    if name == "plan":
        if first > last:
            raise UserError(f"--stage {first} comes after --stop-stage {last}")
        print(*Runner(experiment, first, last).plan())
        print(experiment.folder)
        return
    numbers = {key: number for number, word in STAGES.items() for key in (word, str(number))}
    if name not in numbers:
        raise UserError(f"there is no stage '{name}'; {suggest(name, STAGES.values())}")
    number = numbers[name]
    if experiment.config.slurm and (processes > 1 or in_team()):
        raise UserError("under Slurm, give the processes in slurm.am and slurm.nlm")
    if (
        processes > 1
        and not in_team()
        and number in {each.stage for each in list_artefacts(experiment) if each.trains}
    ):
        launch(processes, sys.argv[1:])
    else:
        lead_or_follow(lambda: Runner(experiment, number, number).run(number), device)


def clean(
    workdir: Path = Path(),
    remove: Annotated[bool, Option("--remove", help="Remove them, in place of listing them.")] = False,
) -> None:
    """List the stage folders that no experiment links to."""
    sizes = []
    for folder in unused_folders(workdir):
        sizes.append(size_of(folder) / 1e6)
        print(f"{sizes[-1]:10.1f} MB  {folder}")
        if remove:
            remove_folder(folder)
    outcome = "removed" if remove else "unused" + "; --remove removes them" * bool(sizes)
    log.info(f"{len(sizes)} folder(s), {sum(sizes):.1f} MB, {outcome}")
