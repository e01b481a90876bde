from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rlgames.api.job import stored_settings
from rlgames.folders import RESULT, new_run, record_start, resumed_run, write_json
from rlgames.parallel import deferred_signals
from rlgames.players.arena import Arena
from rlgames.reporting.terminal import Terminal
from rlgames.reporting.training import TrainingDisplay, show_ending
from rlgames.training.reports import TrainResult
from rlgames.training.settings import TrainSettings, require_same_learning


def train(settings: TrainSettings, *, quiet: bool = False) -> TrainResult:
    """Train a network from random weights. Ctrl-C or SIGTERM saves the run, and then takes its usual course."""
    arena = _arena(settings)
    with new_run("train", settings.out, settings.to_dict()) as folder:
        return _run(settings, arena, folder, Terminal(quiet))


def resume(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> TrainResult:
    """Go on with a run. `changes`, such as `{"threads": 1}`, may touch anything but its learning settings."""
    folder = Path(folder).expanduser()
    stored, settings = stored_settings(TrainSettings, folder, changes)
    require_same_learning(stored, settings)
    arena = _arena(settings)
    with resumed_run(folder):
        return _run(settings, arena, folder, Terminal(quiet))


def _arena(settings: TrainSettings) -> Arena:
    opponents = [settings.eval.players[label] for label in settings.eval.opponents]
    return Arena.prepare("backgammon", opponents, settings.device, settings.evaluator, learning=True)


def _run(settings: TrainSettings, arena: Arena, folder: Path, terminal: Terminal) -> TrainResult:
    terminal.say(f"Starting in {folder}. The first run after installing compiles for about half a minute.")
    from rlgames.training.trainer import Trainer  # imports torch

    trainer = Trainer(settings, arena, folder)
    record_start(folder, settings.to_dict())
    (folder / RESULT).unlink(missing_ok=True)
    with deferred_signals() as stop:
        with TrainingDisplay(terminal, settings, folder) as display:
            result = trainer.run(display, stop)
        write_json(folder / RESULT, asdict(result))
        show_ending(terminal, result)
    return result
