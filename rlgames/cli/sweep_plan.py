"""Record the settings and networks of a sweep's jobs before any starts, so that no job differs by its date."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rlgames.cli.commands import Command, Given, with_players_listed
from rlgames.cli.sweep_folders import Config, SweepJob, in_words, is_done
from rlgames.errors import InputError
from rlgames.evaluation.settings import TournamentSettings
from rlgames.folders import CONFIG
from rlgames.games import load_game
from rlgames.reporting.terminal import resume_command
from rlgames.settings import Role, RunSettings, changes_between, flatten
from rlgames.sweep_record import RecordedJob, SweepRecord, locked_jobs
from rlgames.training.settings import TrainSettings
from rlgames.training.start import finished


def plan(command: Command, out: Path, jobs: Sequence[Given]) -> SweepRecord:
    """The record of the sweep in `out`, with any new jobs added. It is an `InputError` if its defaults have changed."""
    with locked_jobs(out):
        record, valid = SweepRecord.of(out), []
        for given in jobs:
            with suppress(InputError):  # that job will fail with its own message, and the others go on
                valid.append((given, planned_job(command, record, given)))
        recipes = {_recipe(command, given): (given, job) for given, job in valid}.values()
        if change := next((each for given, job in recipes for each in _changes(out, record, given, job)), None):
            raise InputError(_refusal(command, out, change, [job.settings for _, job in recipes]))
        known = [(job.command, job.given) for job in record.jobs]
        if new := [(given, job) for given, job in valid if (command.name, _lasting(command, given)) not in known]:
            from rlgames.api.sweep_networks import add_networks  # which imports numba

            for given, job in new:
                record.jobs.append(RecordedJob(command.name, _lasting(command, given), _lasting(command, job.on_cpu)))
                add_networks(record.networks, job.settings)
            record.write(out)
    return record


def planned_job(command: Command, record: SweepRecord, given: Given) -> SweepJob:
    """With the networks, and in a tournament the checkpoints of each run, that the sweep began with."""
    settings = command.settings(given)
    if isinstance(settings, TrainSettings):
        networks = record.networks.get(load_game(settings.game).name, {}) if settings.init else {}
        configs = (finished(settings, on_gpu, networks).settings.to_dict() for on_gpu in (False, True))
        return SweepJob(command, settings, *configs)
    recorded = _recorded(record, command, given)
    if isinstance(settings, TournamentSettings) and settings.all_checkpoints and recorded:
        listed = {"players": (), "labelled": recorded.settings.get("labelled", {}), "all_checkpoints": False}
        settings = command.settings(given | listed).with_trusted_code(settings.code_named_in(given))
    settings = with_players_listed(settings)
    return SweepJob(command, settings, settings.to_dict(), settings.to_dict())


def _lasting(command: Command, values: Config) -> Config:
    """As a record holds them: without the keys that may change from one attempt to the next."""
    kept = {key: value for key, value in values.items() if not command.schema.role(key) & (Role.ACCESS | Role.MACHINE)}
    lasting: Config = json.loads(json.dumps(kept, default=repr))
    return lasting


def _recipe(command: Command, given: Given) -> str:
    """What jobs that differ only in their seed have in common."""
    return json.dumps(_lasting(command, given) | {"seed": None}, sort_keys=True)


def _recorded(record: SweepRecord, command: Command, given: Given) -> RecordedJob | None:
    """The first that was given the same keys, but for its seed."""
    wanted = (command.name, _lasting(command, given) | {"seed": None})
    return next((job for job in record.jobs if (job.command, job.given | {"seed": None}) == wanted), None)


def _changes(out: Path, record: SweepRecord, given: Given, job: SweepJob) -> Iterator[str]:
    """Sentences on how the job would have been, had it run when the sweep began."""
    command = job.command
    if recorded := _recorded(record, command, given):
        before, now = (values | {"seed": None} for values in (recorded.settings, _lasting(command, job.on_cpu)))
        if changes := changes_between(before, now):
            yield f"There, {changes}."
        return
    for run in (out / name for name in record.earlier_runs):  # from before there was a record
        with suppress(InputError):  # it is no run of this command
            differences = {key: pair for key, pair in job.differences(run, ()).items() if key != "seed"}
            if any(f"{key}.".startswith(tuple(f"{name}." for name in flatten(given))) for key in differences):
                continue

            from rlgames.api.sweep_networks import moved_networks  # which imports numba

            if moved := moved_networks(run, job.settings):
                yield f"In {run}, {' and '.join(moved)} stood for other weights."
            if differences:
                yield f"In {run}, {in_words(differences)}."


def _refusal(command: Command, out: Path, change: str, jobs: Sequence[RunSettings]) -> str:
    code, runs = [name for job in jobs for name in job.code_named_in(job.to_dict())], sorted(out.glob(f"*/{CONFIG}"))
    stopped = [
        resume_command(command.name, run.parent, code) for run in runs if command.resume and not is_done(run.parent)
    ]
    return "\n".join(
        [
            f"out: this sweep began with other defaults than today's, so no job was started. {change}",
            *(["Its stopped runs go on with:"] if stopped else []),
            *(f"  {line}" for line in stopped),
            "For jobs that had not begun, give those values as keys, or give a new `out`.",
        ]
    )
