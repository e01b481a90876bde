from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rlgames.api.extension import extended_settings, given_in
from rlgames.api.job import stored_settings
from rlgames.api.ranks import current_link, is_across_ranks
from rlgames.api.results import Trained
from rlgames.cpu_time import own_account
from rlgames.errors import RunError
from rlgames.folders import RESULT, new_run, read_config, record_start, remove, resumed_run, write_json
from rlgames.games import DEFAULT_GAME, load_game
from rlgames.launch import folder_before_restart, note_folder
from rlgames.models.checkpoint import find_checkpoint, load_network, unfinished_notice
from rlgames.own_code import exit_as_error
from rlgames.parallel import deferred_signals
from rlgames.paths import user_path
from rlgames.reporting.terminal import Terminal
from rlgames.reporting.training import TrainingDisplay, going_on, show_ending
from rlgames.settings import flatten
from rlgames.sweep_record import networks_of_sweep
from rlgames.training.gpu_sizes import gpu_notices, with_gpu_sizes
from rlgames.training.init_checkpoint import init_checkpoint, init_of_sweep
from rlgames.training.settings import REPLACED, TrainSettings, require_same_learning, without_replaced

if TYPE_CHECKING:  # these import torch
    from rlgames.training.algorithm_runner import AlgorithmRunner
    from rlgames.training.selfplay.games import SelfPlay
    from rlgames.training.state import RunState
    from rlgames.training.workers import Workers


@contextmanager
def _by_itself() -> Iterator[None]:
    """Keep a run's CPU time and rounding apart from any other's. A new thread has torch's latest count of threads."""
    from rlgames.models.stored import torch_threads

    with own_account(), torch_threads(1):
        yield


@exit_as_error()
@_by_itself()
def train(settings: TrainSettings, *, quiet: bool = False) -> Trained:
    """Train a network. Ctrl-C or SIGTERM saves the run, and then takes its usual course."""
    from rlgames.training.state import RunState

    if settings.extend is not None:
        settings = extended_settings(given_in(settings))
    if settings.init is not None and settings.model.given <= {"cube"}:
        earlier = load_network(init_of_sweep(settings), settings.trusted, load_game(settings.game))
        cube = settings.model.cube if settings.model.given else earlier.settings.cube or settings.model.cube
        settings = replace(settings, model=replace(earlier.settings, cube=cube))
    wanted, is_launched = settings.to_dict(), is_across_ranks()
    if is_launched and (earlier_folder := folder_before_restart(wanted)):
        return resume(earlier_folder, {"trust": settings.named_code}, quiet=quiet)
    terminal = Terminal(quiet)
    if settings.init is not None and settings.extend is None:
        _say_what_init_is(settings, terminal)
    run = _prepared(settings, terminal, resumed=None)
    state = RunState.fresh(run.settings, run.self_play.loaded)
    with new_run("train", settings.out, run.settings.to_dict()) as folder:
        if is_launched:
            note_folder(wanted, folder)
        return _run(run, folder, state, terminal)


@exit_as_error()
@_by_itself()
def resume(folder: str | Path, changes: Mapping[str, Any] | None = None, *, quiet: bool = False) -> Trained:
    """Go on with a run. `changes`, such as `{"threads": 1}`, may touch anything but its learning settings."""
    from rlgames.training.state import RunState

    folder, terminal = user_path(folder), Terminal(quiet)
    changes = changes or {}
    if flatten(changes).keys() & {f"eval.{key}" for key in (*REPLACED, *REPLACED.values())}:
        changes = without_replaced(changes, str(read_config(folder).get("game", DEFAULT_GAME)))
    stored, settings = stored_settings(TrainSettings, folder, changes)
    require_same_learning(stored, settings)
    with resumed_run(folder):
        run = _prepared(settings, terminal, resumed=folder)
        return _run(run, folder, RunState.open(folder, run.settings, run.self_play.loaded), terminal)


def _say_what_init_is(settings: TrainSettings, terminal: Terminal) -> None:
    init, used = str(settings.init), init_checkpoint(settings)
    if init_of_sweep(settings) != init:
        terminal.say(f"init={init} stands for {used} here, as it did when the sweep began.")
    elif used != init:
        terminal.say(f"init={init} stands for {used} here, as in an earlier release, since model.hidden is that one's.")
    if notice := unfinished_notice(init, find_checkpoint(used, load_game(settings.game).name)):
        terminal.say(notice)


class _Prepared(NamedTuple):
    settings: TrainSettings
    self_play: "SelfPlay"
    workers_for: Callable[["AlgorithmRunner"], "Workers"]


def _prepared(settings: TrainSettings, terminal: Terminal, resumed: Path | None) -> _Prepared:
    """Load, compile and try out all that the run needs, on every rank. The settings get what the device calls for."""
    from rlgames.training.monitoring.periodic import graded_positions
    from rlgames.training.preparation import prepare, with_route
    from rlgames.training.recorded import networks_of_run
    from rlgames.training.selfplay.routes import takes_gpu_sizes
    from rlgames.training.state import RunState
    from rlgames.training.workers import Workers

    earlier = resumed or (settings.extend and user_path(settings.extend))
    recorded = networks_of_run(earlier) if earlier else networks_of_sweep(settings.out, load_game(settings.game).name)
    self_play, link = prepare(settings, terminal, recorded), current_link()
    graded_positions(settings, self_play.loaded.game)  # a mistake in the file leaves no folder behind
    if resumed is None and takes_gpu_sizes(settings, self_play.loaded):
        for notice in gpu_notices(settings):
            terminal.say(notice)
        settings = with_gpu_sizes(settings)
        self_play = with_route(self_play, settings)
    settings = settings if self_play.loaded.backend.allows_threads else replace(settings, threads=1)
    terminal.say("Preparing. The first run after installing compiles for up to a minute.")
    if link is None:
        RunState.rehearse(settings, self_play)
        return _Prepared(settings, self_play, partial(Workers, settings, self_play))
    from rlgames.training.distributed.leader import (  # some builds of torch cannot import it
        RankWorkers,
        ready_followers,
    )

    threads = ready_followers(link, settings, self_play, partial(RunState.rehearse, settings, self_play))
    return _Prepared(settings, self_play, partial(RankWorkers, settings, self_play, link=link, other_threads=threads))


def _run(run: _Prepared, folder: Path, state: "RunState", terminal: Terminal) -> Trained:
    from rlgames.training.trainer import Trainer
    from rlgames.training.workers import LostRankError

    settings, self_play, workers_for = run
    terminal.say(f"Starting in {folder}.")
    for notice in self_play.loaded.notices(settings.opponents):
        terminal.say(notice)
    trainer = Trainer(settings, self_play, folder, state, workers_for(state.runner))
    record_start(folder, settings.to_dict(), has_work=not trainer.is_finished)
    while True:  # again only if the program's own handler lets a signal pass, as submitit's does with SIGTERM
        remove(folder / RESULT)
        with deferred_signals() as stop:
            with TrainingDisplay(terminal, settings, folder) as display:
                try:
                    result = trainer.run(display, stop)
                except LostRankError as error:
                    raise RunError(f"{error} Go on from the last save with: {going_on(folder, settings)}") from None
                display.end(result)
            write_json(folder / RESULT, asdict(result))
            show_ending(terminal, result, settings, self_play.loaded.game.max_turns)
        if result.finished:
            return Trained(**vars(result))
