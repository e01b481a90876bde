import errno
import json
import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
from omegaconf import OmegaConf
from safetensors import safe_open
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlgames
from rlgames import api
from rlgames.games.backgammon import GAME, Position
from rlgames.games.batch import batch, bits_by_number
from rlgames.games.contract import ONGOING
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import find_checkpoint
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.trained import FrozenNetwork
from rlgames.training.algorithms import OneRoll, Td
from rlgames.training.selfplay.games import Round, SelfPlay
from rlgames.training.settings import TrainSettings

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("RLGAMES_REFERENCE", ROOT / "tests" / "data")).resolve()
TINY = (
    "model.hidden=[16]",
    "td.games_per_round=20",
    "log_every=40",
    "eval.games=20",
    "eval.opponents=[pubeval]",
    "device=cpu",
)
# Name these files and do not copy them, since a game is compiled anew for each path.
OWN_PIG, OWN_NIM = f"{ROOT / 'examples/pig.py'}:PIG", f"{ROOT / 'tests/nim.py'}:GAME"
RULES = batch(GAME)
afterstates, flipped, limits_of = RULES.afterstates, RULES.positions_after, RULES.limits
equity, win_chance = GAME.outcomes.equity, GAME.outcomes.win_chance


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def succeeds(outcome):
    """What the command showed."""
    assert outcome.status == 0, outcome.err
    return outcome.out


def refused(outcome):
    """The message of a command that was given wrong input."""
    assert outcome.status == 2, outcome
    return outcome.err


def fails(outcome):
    """The message of a command that began its work and could not finish it."""
    assert outcome.status == 1, outcome
    return outcome.err


def settings_of(*words):
    return api.TrainSettings(**OmegaConf.to_container(OmegaConf.from_dotlist(list(words))))


def train(*words):
    """The result of `rlgames train WORDS`, in less than half the time, since it leaves out Hydra."""
    return api.train(settings_of(*words), quiet=True)


def rows(name):
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text().splitlines()]


def result_of(folder):
    return json.loads(Path(folder, "result.json").read_text())


def weights_in(name):
    return {key: array.tobytes() for key, array in load_file(find_checkpoint(str(name))).items()}


def curves_in(folder):
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    return {tag: [(point.step, point.value) for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def position(own, opposing):
    """From each side's {point: checkers}, in its own numbering. 25 is the bar."""
    return Position(*(tuple(side.get(point, 0) for point in range(1, 26)) for side in (own, opposing)))


@cache
def played_positions(games=12, seed=0):
    """Every position [n, 28] of some random games, and a roll for each."""
    rules, rng = batch(GAME), np.random.default_rng(seed)
    states, boards, rolls = np.tile(GAME.start, (games, 1)), [], []
    while len(states):
        boards.append(states.copy())
        rolls.append(rng.integers(21, size=len(states)))
        moves = rules.random_moves(states, rolls[-1], rng.integers(2**62, size=len(states)))
        states = states[rules.advance(states, rolls[-1], moves) == ONGOING]
    return np.concatenate(boards), np.concatenate(rolls)


def turn_of(states, chances=None, seed=0):
    states = np.atleast_2d(states).copy()
    chances = np.zeros(len(states), int) if chances is None else np.atleast_1d(chances)
    return Turn(states, chances, bits_by_number(seed, np.arange(len(states))), np.arange(len(states)))


def opened(player, game="backgammon", evaluator="auto"):
    return player.open(LoadedPlayers.prepare(game, [player], evaluator=evaluator))


@contextmanager
def full_disk(name, **moment):
    """The disk is full for one save: the first of a file whose path ends in `name`, which may hold wildcards.

    `full_disk("state.safetensors", games=40)` waits for the save whose records, or their progress, say so.
    It is an error if the block ends without that save.
    """
    replace, failed = os.replace, []

    def replace_or_fail(new, path):
        if not failed and Path(path).match(name) and (not moment or moment.items() <= _records_in(new).items()):
            failed.append(path)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(new, path)

    with patch.object(os, "replace", replace_or_fail):
        yield
    assert failed, f"{name} was never saved with {moment}"


def _records_in(path):
    with safe_open(path, "np") as file:
        records = {key: json.loads(text) for key, text in file.metadata().items() if key != "format"}
    return records | records.get("progress", {})


def untrained(game):
    """The name of a checkpoint with random weights."""
    rlgames.save(rlgames.new_model(game=game, seed=1, hidden=[8]), "untrained")
    return "untrained"


def points_of(after):
    """What the mover has won in each backgammon afterstate: 0 where the game goes on."""
    return RULES.results_after(after).clip(min=0)


def games_of(game, seed, numbers, lam=0.0, **knobs):
    return Round(SelfPlay(LoadedPlayers(game, Backend()), seed, **knobs), numbers, 0.0, lam, 0.0, "test")


class Samples(NamedTuple):
    after: np.ndarray
    targets: np.ndarray
    cut_off: int


def self_play(evaluator, seed, numbers, lam, luck=False, **knobs):
    """What training collects from these games. With no `lam`, the targets are one-roll targets."""
    algorithm, games = OneRoll() if lam is None else Td(), games_of(evaluator.game, seed, numbers, lam, **knobs)
    algorithm.settings = TrainSettings(td={"luck": luck})
    samples = algorithm.collect(FrozenNetwork(evaluator), games)
    return Samples(samples["afterstates"], samples["targets"], games.cut_off)


DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
