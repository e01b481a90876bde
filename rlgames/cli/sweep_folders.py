"""The folders of a sweep's jobs. A job knows the folder of an earlier attempt by its settings, not by its name."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from rlgames.cli.commands import Command
from rlgames.errors import InputError
from rlgames.folders import CONFIG, RESULT, holds_only_start, is_finished, read_config, safe_name, write_json
from rlgames.own_code import file_of
from rlgames.paths import user_path
from rlgames.settings import Role, RunSettings, changes_between, flatten
from rlgames.sweep_record import JOBS, locked_jobs, read_claims
from rlgames.upgrade import lacks_its_tables

_MAX_NAME = 120

Config: TypeAlias = dict[str, Any]
Differences: TypeAlias = dict[str, tuple[Any, Any]]  # by dotted key, a folder's value and a job's


@dataclass(frozen=True)
class SweepJob:
    command: Command
    settings: RunSettings  # to start it with
    on_cpu: Config  # what its folder then holds
    on_gpu: Config

    def config_beside(self, stored: Config) -> Config:
        """The job's, on the kind of device that a stored run took its sizes from."""
        return self.on_gpu if flatten(stored).get("td.games_at_once") else self.on_cpu

    def differences(self, folder: Path, swept: Collection[str] | None = None) -> Differences:
        """It is an `InputError` if the folder holds no such run. With `swept`, only those keys of the machine count."""
        stored = self.command.schema.from_stored(read_config(folder)).to_dict()
        theirs, ours, role = flatten(stored), flatten(self.config_beside(stored)), self.command.schema.role
        keys = [key for key in theirs | ours if theirs.get(key) != ours.get(key) and Role.ACCESS not in role(key)]
        keys = [key for key in keys if swept is None or key in swept or Role.MACHINE not in role(key)]
        return {key: (theirs.get(key), ours.get(key)) for key in keys}


@dataclass(frozen=True)
class Sweep:
    """It is pickled with each job, so a job that Slurm requeues has the same `token` as before."""

    swept: list[str]  # the keys with several values
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def job_name(self, number: int, overrides: list[str]) -> str:
        words = [word.lstrip("+") for word in overrides if word.lstrip("+").partition("=")[0] in self.swept]
        name = "_".join([f"{number:02d}", *words]).replace("'", "")
        return safe_name(name)[:_MAX_NAME]

    def claim(self, out: Path, job: SweepJob, number: int, name: str) -> Path:
        """The folder below `out` that has the job's settings, or else a free one. No two jobs get the same."""
        with locked_jobs(out):
            claims = read_claims(record) if (record := out / JOBS / f"{self.token}.json").exists() else {}
            own = claims.pop(str(number), name)
            taken = set(claims.values())
            runs = [path.parent for path in out.glob(f"*/{CONFIG}") if path.parent.name not in taken]
            runs.sort(key=lambda run: (run.name != own, _swept_part(run.name) != _swept_part(name), run.name))
            folder = self._earlier_run(runs, job) or self._free_folder(out, job, name, taken)
            write_json(record, claims | {str(number): folder.name})
        return folder

    def _earlier_run(self, runs: list[Path], job: SweepJob) -> Path | None:
        """The first that the job can take over. One that also has the job's threads and device is preferred."""
        alike = []
        for run in runs:
            can_take_over = job.command.resume or is_finished(run) or holds_only_start(run)
            with suppress(InputError):
                if can_take_over and not job.differences(run, self.swept):
                    if not job.differences(run):
                        return run
                    alike.append(run)
        return alike[0] if alike else None

    def _free_folder(self, out: Path, job: SweepJob, name: str, taken: Collection[str]) -> Path:
        """Once a job has shown that `out` holds another sweep, no later job starts a run there."""
        refusal = out / JOBS / f"{self.token}.refused"
        try:
            stem = self._distinct_name(out, job, name)
        except InputError:
            refusal.touch()
            raise
        if refusal.exists():
            raise InputError(f"out: {out} holds a sweep with other settings")
        names = (stem + (f"_{number}" if number > 1 else "") for number in count(1))
        return next(out / each for each in names if each not in taken and not (out / each / CONFIG).exists())

    def _distinct_name(self, out: Path, job: SweepJob, name: str) -> str:
        """A run that has the job's name must be one of this sweep, which differs only in its seed or swept keys."""
        folder = out / name
        if not (folder / CONFIG).exists():
            return name
        try:
            differences = job.differences(folder, self.swept)
        except InputError as error:
            raise InputError(f"out: {folder} is not empty, and holds no run of this command: {error}") from None
        others = {key: pair for key, pair in differences.items() if key not in ("seed", *self.swept)}
        if others and len(name) < _MAX_NAME:  # a name that was cut may stand for any of the swept values
            raise InputError(
                f"out: {folder} is not empty, and its run has other settings: {in_words(others)}. "
                "Give the same settings to go on with that sweep, or name a new folder."
            )
        return f"{name}_seed={differences['seed'][1]}" if "seed" in differences else name


def is_done(run: Path) -> bool:
    return is_finished(run) and not lacks_its_tables(run)


def skip_notice(folder: Path, job: SweepJob) -> str:
    """For a finished run, with whatever could make it differ from a new one."""
    sentences = [f"Skipping {folder}, which has finished."]
    if differences := job.differences(folder):
        sentences.append(f"There, {in_words(differences)}.")
    finished = (folder / RESULT).stat().st_mtime
    if newer := sorted(
        {str(path) for path in _inputs(job.settings, read_config(folder)) if path.stat().st_mtime > finished}
    ):
        sentences.append(f"Changed since then: {', '.join(newer)}.")
    return " ".join(sentences)


def _inputs(settings: RunSettings, config: Config) -> Iterator[Path]:
    """The user's files that a run read, as far as they are still there."""
    for key, value in flatten(config).items():
        if isinstance(value, str):
            path = user_path(value) if Role.PATH in settings.role(key) else file_of(value)
            if path and path.exists():
                yield path


def _swept_part(name: str) -> str:
    return name.partition("_")[2]


def in_words(differences: Differences) -> str:
    theirs, ours = ({key: pair[side] for key, pair in differences.items()} for side in (0, 1))
    return changes_between(theirs, ours)
