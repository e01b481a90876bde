"""A player at work, with its costs counted."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from rlgames.arrays import Ints
from rlgames.compiled.clock import work_time
from rlgames.players.agent import Turn
from rlgames.players.arena import Arena
from rlgames.players.player import Player


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float = 0.0  # of the player's own calls and its child process, without compilation
    decisions: int = 0
    leaves: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu_seconds + other.cpu_seconds, self.decisions + other.decisions, self.leaves + other.leaves)


class Seat(AbstractContextManager["Seat"]):
    def __init__(self, player: Player, arena: Arena) -> None:
        self.player = player
        self._agent = player.open(arena)
        self._seconds = 0.0
        self._decisions = 0

    def choose(self, turn: Turn) -> Ints:
        started = work_time()
        moves = np.asarray(self._agent.choose(turn), np.int64)
        self._seconds += work_time() - started
        self._decisions += len(moves)
        return moves

    @property
    def cost(self) -> Cost:
        return Cost(self._seconds + self._agent.child_cpu_seconds(), self._decisions, self._agent.leaves)

    def __exit__(self, *_: object) -> None:
        self._agent.close()
