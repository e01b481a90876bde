"""Fix the settings and networks of a sweep's jobs before any starts, and keep them when it is given again."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlgames.cli.calls import settings_of
from rlgames.cli.definition import Definition
from rlgames.cli.reference import is_group
from rlgames.cli.sweep import FREE_KEYS, Config, SweepJob, in_words, is_done
from rlgames.errors import InputError
from rlgames.evaluation.series.tournament_settings import TournamentSettings
from rlgames.reporting.terminal import resume_command
from rlgames.settings import RunSettings, Settings, changes_between, field_types, flatten, merged
from rlgames.sweep_record import RecordedJob, SweepRecord, locked_jobs


def plan(command: Definition, out: Path, jobs: Sequence[Config]) -> SweepRecord:
    """The record of the sweep in `out`, with any new jobs added. It is an `InputError` if they do not fit its runs."""
    valid = []
    for values in jobs:
        with suppress(InputError):  # that job will fail with its own message, and the others go on
            valid.append((values, settings_of(command, _with_players_listed(command, values))))
    with locked_jobs(out):
        record = SweepRecord.of(out)
        known = [(job.command, job.given) for job in record.jobs]
        new = [(values, settings) for values, settings in valid if (command.name, _lasting(values)) not in known]
        if not new:
            return record
        from rlgames.api.sweep_networks import add_networks  # which imports numba

        recipes = {_recipe(values): (values, settings) for values, settings in new}
        if unknown := [job for job in recipes.values() if not _recorded(record, command, job[0])]:
            _require_fit_with_earlier_runs(command, [out / name for name in record.earlier_runs], unknown)
            _require_unchanged_defaults(command, out, record, [values for values, _ in valid])
        for values, _ in new:
            settings = settings_of(command, as_planned(command, record, values)[0])
            record.jobs.append(RecordedJob(command.name, _lasting(values), _lasting(settings.to_dict())))
            add_networks(record.networks, settings)
        record.write(out)
    return record


def as_planned(command: Definition, record: SweepRecord, values: Config) -> tuple[Config, str]:
    """The job's values, with the recorded ones wherever a default has changed; and those changes in words."""
    job, values = _recorded(record, command, values), _with_players_listed(command, values)
    if job is None:
        return values, ""
    today = settings_of(command, values)
    try:
        stored = command.schema.from_stored(job.settings | {"seed": today.seed})
        before, now = _lasting(stored.with_trusted_code(_named_code(today)).to_dict()), _lasting(today.to_dict())
    except InputError as error:
        raise InputError(f"out: the record of this sweep cannot be used: {error}") from None
    if values.get("init") is not None and "model" not in values:  # then no default decides the model
        before["model"] = now["model"]
    return _with_earlier(command.schema, values, before, now), changes_between(before, now)


def _named_code(settings: RunSettings) -> list[str]:
    """All that the user has named in a job's own settings."""
    return [*settings.trust, *(name for _, name in settings.code_names())]


def _with_earlier(schema: type[Settings], values: Mapping[str, Any], before: Config, now: Config) -> Config:
    """Only keys that differ are set, since a key that was left out may yet be filled for a GPU."""
    kept = dict(values)
    for key, kind in field_types(schema).items():
        if before.get(key) != now.get(key):
            group = values.get(key, {})
            kept[key] = _with_earlier(kind, group, before[key], now[key]) if is_group(kind) else before[key]
    return kept


def _with_players_listed(command: Definition, values: Config) -> Config:
    """A tournament of a run's checkpoints names each of them, since the run may save more."""
    if not isinstance(settings := settings_of(command, values), TournamentSettings) or not settings.all_checkpoints:
        return values
    from rlgames.evaluation.series.tournament import with_checkpoints_listed  # which imports numba

    listed = with_checkpoints_listed(settings).to_dict()
    return values | {key: listed[key] for key in ("players", "labelled", "all_checkpoints")}


def _lasting(values: Config) -> Config:
    """As a record holds them."""
    lasting: Config = json.loads(json.dumps({key: value for key, value in values.items() if key not in FREE_KEYS}))
    return lasting


def _recipe(values: Config) -> str:
    """What jobs that differ only in their seed have in common."""
    return json.dumps(_lasting(values) | {"seed": None}, sort_keys=True)


def _recorded(record: SweepRecord, command: Definition, values: Config) -> RecordedJob | None:
    """The first that was given the same keys, but for its seed."""
    wanted = _lasting(values) | {"seed": None}
    return next(
        (job for job in record.jobs if (job.command, job.given | {"seed": None}) == (command.name, wanted)), None
    )


def _require_unchanged_defaults(command: Definition, out: Path, record: SweepRecord, jobs: Sequence[Config]) -> None:
    """Jobs with new values can only take today's defaults, and so could not be set against the recorded ones."""
    for values in {_recipe(values): values for values in jobs}.values():
        if changes := as_planned(command, record, values)[1]:
            raise InputError(
                f"out: {out} began with other defaults, so only seeds can be added to it. There, {changes}. "
                "To add other values, give those keys too, or name a new folder."
            )


def _require_fit_with_earlier_runs(
    command: Definition, runs: Sequence[Path], jobs: Sequence[tuple[Config, RunSettings]]
) -> None:
    """For a sweep that began without a record. Its runs know their settings, and its other jobs never had any."""
    found = (_changed_default(command, run, *job) for run in runs for job in jobs)
    if (change := next(filter(None, found), None)) is None:
        return
    code = [name for _, settings in jobs for name in _named_code(settings)]
    stopped = [resume_command(command.name, run, code) for run in runs if command.resume and not is_done(run)]
    raise InputError(
        "\n".join(
            [
                f"out: this sweep began with other defaults than today's, so no job was started. {change}",
                *(["Its stopped runs go on with:"] if stopped else []),
                *(f"  {line}" for line in stopped),
                "For jobs that had not begun, give a new `out`.",
            ]
        )
    )


def _changed_default(command: Definition, run: Path, values: Config, settings: RunSettings) -> str | None:
    """A sentence on how the run differs from the job, if it has all the values that the job was given."""
    from rlgames.api.sweep_networks import moved_networks

    try:
        differences = SweepJob(command, _with_players_listed(command, values)).differences(run, (*FREE_KEYS, "seed"))
    except InputError:  # it is no run of this command
        return None
    given = tuple(f"{key}." for key in flatten(merged({}, values)))
    if any(f"{key}.".startswith(given) for key in differences):
        return None
    if differences:
        return f"In {run}, {in_words(differences)}."
    moved = moved_networks(run, settings)
    return f"In {run}, {' and '.join(moved)} stood for other weights." if moved else None
