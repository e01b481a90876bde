from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.api.job import stored_settings
from rlgames.folders import RESULT, new_run, record_start, resumed_run, write_json
from rlgames.games import load_game
from rlgames.models.checkpoint import load_network
from rlgames.own_code import exit_as_error
from rlgames.parallel import deferred_signals
from rlgames.paths import user_path
from rlgames.reporting.terminal import Terminal
from rlgames.reporting.training import TrainingDisplay, show_ending
from rlgames.training.reports import TrainResult
from rlgames.training.settings import TrainSettings, require_same_learning

if TYPE_CHECKING:  # these import torch
    from rlgames.training.selfplay import SelfPlay
    from rlgames.training.state import RunState


@exit_as_error()
def train(settings: TrainSettings, *, quiet: bool = False) -> TrainResult:
    """Train a network. Ctrl-C or SIGTERM saves the run, and then takes its usual course."""
    from rlgames.training.state import RunState

    if settings.init is not None and not settings.model.given:
        earlier = load_network(settings.init, settings.trusted, load_game(settings.game))
        settings = replace(settings, model=earlier.settings)
    terminal = Terminal(quiet)
    settings, self_play = _prepared(settings, terminal)
    state = RunState.fresh(settings, self_play.arena)
    with new_run("train", settings.out, settings.to_dict()) as folder:
        return _run(settings, self_play, folder, state, terminal)


@exit_as_error()
def resume(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> TrainResult:
    """Go on with a run. `changes`, such as `{"threads": 1}`, may touch anything but its learning settings."""
    from rlgames.training.state import RunState

    folder, terminal = user_path(folder), Terminal(quiet)
    stored, settings = stored_settings(TrainSettings, folder, changes)
    require_same_learning(stored, settings)
    with resumed_run(folder):
        settings, self_play = _prepared(settings, terminal)
        return _run(settings, self_play, folder, RunState.open(folder, settings, self_play.arena), terminal)


def _prepared(settings: TrainSettings, terminal: Terminal) -> tuple[TrainSettings, "SelfPlay"]:
    """Load, compile and try out all that the run needs. The settings get the threads that the device allows."""
    from rlgames.training.preparation import prepare
    from rlgames.training.state import RunState

    self_play = prepare(settings)
    settings = settings if self_play.arena.backend.allows_threads else replace(settings, threads=1)
    terminal.say("Preparing. The first run after installing compiles for up to a minute.")
    RunState.rehearse(settings, self_play)
    return settings, self_play


def _run(
    settings: TrainSettings, self_play: "SelfPlay", folder: Path, state: "RunState", terminal: Terminal
) -> TrainResult:
    from rlgames.training.trainer import Trainer

    terminal.say(f"Starting in {folder}.")
    for notice in self_play.arena.notices(settings.opponents):
        terminal.say(notice)
    trainer = Trainer(settings, self_play, folder, state)
    record_start(folder, settings.to_dict(), has_work=not trainer.is_finished)
    while True:  # again only if the program's own handler lets a signal pass, as submitit's does with SIGTERM
        (folder / RESULT).unlink(missing_ok=True)
        with deferred_signals() as stop:
            with TrainingDisplay(terminal, settings, folder) as display:
                result = trainer.run(display, stop)
            write_json(folder / RESULT, asdict(result))
            show_ending(terminal, result, settings, self_play.arena.game.max_turns)
        if result.finished:
            return result
