from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.api.job import stored_settings
from rlgames.errors import InputError
from rlgames.folders import RESULT, new_run, record_start, resumed_run, write_json
from rlgames.models.checkpoint import load_network
from rlgames.own_code import exit_as_error
from rlgames.parallel import deferred_signals
from rlgames.paths import user_path
from rlgames.players.arena import Arena
from rlgames.reporting.terminal import Terminal
from rlgames.reporting.training import TrainingDisplay, show_ending
from rlgames.training.reports import TrainResult
from rlgames.training.settings import UNCHOSEN_MODEL, TrainSettings, require_same_learning

if TYPE_CHECKING:
    from rlgames.training.state import RunState


@exit_as_error()
def train(settings: TrainSettings, *, quiet: bool = False) -> TrainResult:
    """Train a network. Ctrl-C or SIGTERM saves the run, and then takes its usual course."""
    if settings.init is not None and settings.model is UNCHOSEN_MODEL:
        settings = replace(settings, model=load_network(settings.init, settings.trusted).settings)
    arena = _arena(settings)
    settings = settings if arena.backend.allows_threads else replace(settings, threads=1)
    from rlgames.training.state import RunState  # imports torch

    if settings.own_code:
        RunState.rehearse(settings)
    state = RunState.fresh(settings, arena.backend.device)
    with new_run("train", settings.out, settings.to_dict()) as folder:
        return _run(settings, arena, folder, state, Terminal(quiet))


@exit_as_error()
def resume(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> TrainResult:
    """Go on with a run. `changes`, such as `{"threads": 1}`, may touch anything but its learning settings."""
    folder = user_path(folder)
    stored, settings = stored_settings(TrainSettings, folder, changes)
    require_same_learning(stored, settings)
    arena = _arena(settings)
    settings = settings if arena.backend.allows_threads else replace(settings, threads=1)
    from rlgames.training.state import RunState

    with resumed_run(folder):
        return _run(settings, arena, folder, RunState.open(folder, settings, arena.backend.device), Terminal(quiet))


def _arena(settings: TrainSettings) -> Arena:
    opponents = [settings.eval.players[label] for label in settings.eval.opponents]
    device = "cpu" if settings.td.target == "traces" else settings.device
    arena = Arena.prepare("backgammon", opponents, device, settings.evaluator, settings.trusted, learning=True)
    arena.backend.evaluator_for(settings.model)  # refuses an evaluator that cannot run it
    if settings.optim.name == "soap" and arena.backend.is_apple_gpu:
        raise InputError("optim.name: soap needs operations that torch lacks on mps. Give optim.name=adam.")
    return arena


def _run(settings: TrainSettings, arena: Arena, folder: Path, state: "RunState", terminal: Terminal) -> TrainResult:
    from rlgames.training.trainer import Trainer

    terminal.say(f"Starting in {folder}. The first run after installing compiles for up to a minute.")
    for notice in arena.notices(settings.eval.players[label] for label in settings.eval.opponents):
        terminal.say(notice)
    trainer = Trainer(settings, arena, folder, state)
    record_start(folder, settings.to_dict())
    while True:  # again only if the program's own handler lets a signal pass, as submitit's does with SIGTERM
        (folder / RESULT).unlink(missing_ok=True)
        with deferred_signals() as stop:
            with TrainingDisplay(terminal, settings, folder) as display:
                result = trainer.run(display, stop)
            write_json(folder / RESULT, asdict(result))
            show_ending(terminal, result, settings, arena.game.max_turns)
        if result.finished:
            return result
