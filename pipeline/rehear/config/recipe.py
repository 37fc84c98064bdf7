"""A recipe says where a corpus's speech, text and dictionary are, and how they are laid out."""

import re
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from rehear.config.loading import ROOT, read_yaml, validate
from rehear.config.schema import Names, Section
from rehear.errors import UserError, suggest

TRANSCRIPTS = "transcripts"  # the corpus made of the train set's text
OWN_TEXT = "own"  # the corpus made of the config's `text.files`

FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.+-]*$")]


class SpeechSource(Section):
    path: str
    layout: str = "kaldi"  # which also takes a folder of audio files with transcripts beside them
    named_by_user: bool = True  # only then does a user's own data/<name> stand in for it

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


class TextSource(Section):
    paths: Names  # globs are allowed, and a compressed file stands in for a plain one
    layout: str = "lines"
    in_domain: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_paths(cls, given: Any) -> Any:
        return (
            {"paths": [given] if isinstance(given, str) else given}
            if isinstance(given, str | list)
            else given
        )


class Recipe(Section):
    config: str = "own.yaml"
    downloads: str | None = None
    speech: dict[FileName, SpeechSource]
    train: str | None = None  # a config that names a model needs none
    dev: str
    test: Names = ()
    text: dict[FileName, TextSource] = Field(default_factory=dict)
    dictionary: str | None = None
    bias: Names = ()

    @property
    def scored_sets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.dev, *self.test]))

    @property
    def sets(self) -> tuple[str, ...]:
        return (self.train, *self.scored_sets) if self.train else self.scored_sets

    @model_validator(mode="before")
    @classmethod
    def _name_the_sets(cls, given: Any) -> Any:
        """Without `speech`, the keys `train`, `dev` and `test` give paths."""
        if not isinstance(given, dict) or "speech" in given:
            return given
        tests = given.get("test") or []
        tests = [str(path) for path in (tests if isinstance(tests, list) else [tests])]
        named = {"test": tests[0]} if len(tests) == 1 else {re.sub(r"\W+", "_", path): path for path in tests}
        parts = {part: str(given[part]) for part in ("train", "dev") if given.get(part)}
        speech = {name: {"path": path, "named_by_user": False} for name, path in (parts | named).items()}
        return given | {part: part for part in parts} | {"speech": speech, "test": list(named)}

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name in self.sets:
            if name not in self.speech:
                raise ValueError(f"the set '{name}' is not under 'speech'; {suggest(name, self.speech)}")
        if self.train in self.scored_sets:
            raise ValueError(f"'{self.train}' cannot be both trained on and scored")
        if taken := self.speech.keys() & {"text"} | self.text.keys() & {TRANSCRIPTS, OWN_TEXT}:
            raise ValueError(f"the name '{min(taken)}' is reserved; choose another")
        return self


def find_recipe(name: str) -> Path:
    for folder in (Path(name), ROOT / "egs" / name):
        if (folder / "recipe.yaml").is_file():
            return folder.resolve()
    known = [path.parent.name for path in ROOT.glob("egs/*/recipe.yaml")]
    raise UserError(
        f"{name}: neither a folder with a recipe.yaml nor a recipe's name; {suggest(name, known)}"
    )


def load_recipe(folder: Path) -> Recipe:
    path = folder / "recipe.yaml"
    return validate(Recipe, [(str(path), read_yaml(path))])


def local_script(layout: str) -> Path:
    return ROOT / "local" / f"{layout}.py"


def local_reader(layout: str, function: str) -> Callable[[Path], Any]:
    """The reader of a corpus's own layout. Only `local/` is searched, so a recipe cannot bring code."""
    known = [path.stem for path in (ROOT / "local").glob("*.py")]
    reader = runpy.run_path(str(local_script(layout))).get(function) if layout in known else None
    if reader is None:
        raise UserError(f"unknown layout '{layout}': there is no local/{layout}.py with {function}()")
    return reader
