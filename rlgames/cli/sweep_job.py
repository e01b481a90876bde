"""Start one job of a sweep, resume it or skip it, according to what the sweep's folder holds."""

from contextlib import suppress
from pathlib import Path

from rlgames.cli import calls
from rlgames.cli.definition import Definition
from rlgames.cli.sweep import Config, Sweep, SweepJob, is_done, skip_notice
from rlgames.cli.sweep_plan import as_planned, plan
from rlgames.folders import CONFIG, clear_start, read_config, read_result, require_no_links
from rlgames.inputs import RefusedFile
from rlgames.paths import user_path
from rlgames.reporting.output import say


def run_job(command: Definition, values: Config, sweep: Sweep, number: int, name: str) -> Path:
    """Returns the job's folder."""
    calls.settings_of(command, values)  # a mistake is reported as such, and not as a difference from some folder
    out = user_path(values["out"])
    record = plan(command, out, [values])  # the job is new to it only if a sweeper chose it as it went
    values, changes = as_planned(command, record, values)
    job = SweepJob(command, values)
    folder = sweep.claim(out, job, number, name)
    has_begun = (folder / CONFIG).exists()
    if has_begun and is_done(folder):
        say(skip_notice(folder, job))
        return folder
    require_no_links(out, [folder.name])
    if has_begun and command.resume:
        say(f"Resuming {folder}.")
        changes_to_run = job.beside(read_config(folder))[1] | {"out": folder}
        if "model" not in values:
            changes_to_run.pop("model", None)  # with `init` it is the folder's own word, and must trust no code
        calls.call(command.resume, str(folder), changes_to_run)
        return folder

    from rlgames.api.sweep_networks import require_networks  # which imports numba

    require_networks(record.networks, settings := calls.settings_of(command, values | {"out": folder}))
    if has_begun:
        say(f"Starting {folder} again, since {command.name} cannot resume.")
        clear_start(folder)
    if changes:
        say(f"The sweep keeps the settings that it began with: {changes}.")
    calls.call(command.function or command.name, settings)
    return folder


def objective_of(folder: Path) -> float | None:
    """That of a training run, which a sweeper may optimise."""
    with suppress(FileNotFoundError, RefusedFile):
        objective: float | None = read_result(folder).get("objective")
        return objective
    return None
