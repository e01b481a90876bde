"""An opened player."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from rlgames.arrays import Flags, Ints
from rlgames.games.batch import moves_of
from rlgames.games.contract import Game
from rlgames.games.stakes import Offer, StakesRows
from rlgames.games.turns import Turn as Turn


class Ranked(NamedTuple):
    move: int
    figures: dict[str, Any]  # what the player knows about the move


class Agent(ABC):
    """Owns the trees, buffers and subprocesses of one chunk of games. It is never shared between threads."""

    leaves = 0  # afterstates valued by a network so far
    simulations = 0  # and games played out
    cut_off = 0  # those of its simulations that reached the game's turn limit

    def __init__(self, game: Game) -> None:
        self.game = game

    @abstractmethod
    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        """A legal move [n] for each decision, at the movers' `stakes` [n]. Without them, play is cubeless."""

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        """The moves of a turn with one decision, starting with the one that `choose` plays."""
        chosen, moves = self.choose(turn, stakes)[0], moves_of(self.game, turn.states[0], turn.chances[0]).tolist()
        return [Ranked(move, {}) for move in sorted(moves, key=lambda move: move != chosen)]

    def doubles(self, offer: Offer) -> Flags:
        return np.zeros(len(offer.keys), bool)

    def takes(self, offer: Offer) -> Flags:
        return np.ones(len(offer.keys), bool)

    def child_cpu_seconds(self) -> float:
        """What its child process has spent on moves."""
        return 0.0

    def close(self) -> None:  # noqa: B027
        """Release what it owns."""
