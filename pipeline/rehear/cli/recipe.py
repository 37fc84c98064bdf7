"""Commands that run the recipe."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from rehear.errors import UserError, suggest


def run(context: typer.Context) -> None:
    """Run the recipe. Takes the flags of run.sh."""
    from rehear.config.loading import ROOT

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
    device: Literal["auto", "cpu", "cuda"] = "auto",
    allow_pipes: Annotated[bool, Option("--allow-pipes")] = False,
) -> None:
    """Run one stage alone. `rehear run --help` explains the flags."""
    from rehear.stages.artefacts import STAGES
    from rehear.stages.experiment import Experiment, Options
    from rehear.stages.runner import Runner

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
    Runner(experiment, numbers[name], numbers[name]).run(numbers[name])
