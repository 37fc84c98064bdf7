"""Decides which artefacts need making, and makes them."""

from pathlib import Path

from rehear.errors import UserError
from rehear.progress import log
from rehear.stages import store
from rehear.stages.artefacts import STAGES, Artefact
from rehear.stages.download import download, missing_downloads, take_corpus
from rehear.stages.experiment import Experiment
from rehear.stages.making import find_current, make
from rehear.stages.table import list_artefacts

_SUMMARY_FILES = {"score": ("results.json", "RESULTS.md"), "report": ("report.html",)}


class Runner:
    """Works on stages `first` to `last`. Earlier ones are taken as they are."""

    def __init__(self, experiment: Experiment, first: int, last: int) -> None:
        experiment.check()
        self._experiment, self._first = experiment, first
        self._stages = [stage for stage in STAGES if first <= stage <= last]
        self._artefacts = {artefact.name: artefact for artefact in list_artefacts(experiment)}
        self._folders: dict[str, Path | None] = {}  # None: yet to be made

    def plan(self) -> list[int]:
        """Link all that is finished, and return the stages that may have work."""
        busy = []
        if 0 in self._stages:
            if missing_downloads(self._experiment):
                self._experiment.check_programs()
                return self._stages
            take_corpus(self._experiment)
            log.info("stage 0 (download): skipped, the corpus is here")
        for stage in filter(None, self._stages):
            if all([self._find(artefact) for artefact in self._of_stage(stage)]):  # noqa: C419 (each one links)
                self._say_skipped(stage)
            else:
                busy.append(stage)
        if 2 in busy:
            self._experiment.check_programs()
        self._drop_stale_links()
        return busy

    def run(self, stage: int) -> None:
        if stage == 0:
            download(self._experiment)
            return
        pending = [artefact for artefact in self._of_stage(stage) if not self._find(artefact)]
        if not pending:
            self._say_skipped(stage)
        elif stage == 2:
            self._experiment.check_programs()
        for artefact in pending:
            self._make(artefact)

    def _of_stage(self, stage: int) -> list[Artefact]:
        return [artefact for artefact in self._artefacts.values() if artefact.stage == stage]

    def _say_skipped(self, stage: int) -> None:
        reason = "up to date" if self._of_stage(stage) else "the config leaves it out"
        log.info(f"stage {stage} ({STAGES[stage]}): skipped, {reason}")

    def _find(self, artefact: Artefact) -> Path | None:
        if artefact.name not in self._folders:
            find = self._as_it_is if artefact.stage < self._first else self._up_to_date
            self._settle(artefact, self._users_own(artefact) or find(artefact))
        return self._folders[artefact.name]

    def _inputs(self, artefact: Artefact) -> dict[str, Path] | None:
        found = {role: self._find(self._artefacts[name]) for role, name in artefact.inputs.items()}
        return {role: folder for role, folder in found.items() if folder} if all(found.values()) else None

    def _users_own(self, artefact: Artefact) -> Path | None:
        """A data dir that the user has put in data/ themselves, under the name that they gave its set."""
        source = self._experiment.recipe.speech.get(artefact.name.removeprefix("data/"))
        is_theirs = artefact.stage == 1 and source and source.named_by_user and self._is_taken(artefact)
        return (self._experiment.workdir / artefact.name).resolve() if is_theirs else None

    def _is_taken(self, artefact: Artefact) -> bool:
        path = self._experiment.workdir / artefact.name
        return path.exists() and not store.is_ours(path)

    def _up_to_date(self, artefact: Artefact) -> Path | None:
        inputs = self._inputs(artefact)
        return None if inputs is None else find_current(self._experiment, artefact, inputs)

    def _as_it_is(self, artefact: Artefact) -> Path:
        """What the experiment links to; or else, whatever the code, a folder made from the same settings."""
        linked = self._experiment.folder / artefact.name
        if store.is_done(linked):
            return linked.resolve()
        stem = store.folder_stem(self._experiment, artefact, self._inputs(artefact) or {})
        if folders := store.finished(stem):
            return folders[0]
        raise UserError(
            f"stage {self._first} needs '{artefact.name}', which has not been made with these settings; "
            f"run stage {artefact.stage} first (--stage {artefact.stage})"
        )

    def _make(self, artefact: Artefact) -> None:
        inputs = self._inputs(artefact)
        assert inputs is not None, "the table lists each artefact after its inputs"
        self._settle(artefact, make(self._experiment, artefact, inputs))

    def _settle(self, artefact: Artefact, folder: Path | None) -> None:
        self._folders[artefact.name] = folder
        if folder is None:
            return
        linked = self._experiment.folder / artefact.name
        if artefact.stage == 1 and not self._is_taken(artefact):
            before = linked.resolve()
            if before != folder and store.is_done(before) and store.is_edited(before):
                log.warning(f"{artefact.name} was made again, without your edits; they remain in {before}")
            store.link(self._experiment.workdir / artefact.name, folder)
        store.link(linked, folder)
        for name in _SUMMARY_FILES.get(artefact.name, ()):
            store.link(self._experiment.folder / name, folder / name)

    def _drop_stale_links(self) -> None:
        """Links to artefacts that the config no longer asks for. Their folders stay."""
        folder = self._experiment.folder
        for path in store.links_under(folder):
            if store.is_ours(path) and path.relative_to(folder).as_posix() not in self._artefacts:
                path.unlink(missing_ok=True)
