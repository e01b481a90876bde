"""A player at work, with its moves checked and its costs counted."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass
from typing import TypeVar

import numpy as np

from rlgames.arrays import Flags, Ints, States
from rlgames.compiled.clock import work_time
from rlgames.errors import InputError, RunError
from rlgames.games.batch import ILLEGAL, batch
from rlgames.games.stakes import Offer, StakesRows
from rlgames.players.agent import Decided, Ranked, Turn
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.network import NetworkAgent
from rlgames.players.player import Player

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float = 0.0  # of the player's own calls and its child process, without compilation
    decisions: int = 0  # on moves, and not on the cube
    leaves: int = 0
    simulations: int = 0
    cut_off: int = 0  # simulations that reached the game's turn limit

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))


class Seat(AbstractContextManager["Seat"]):
    def __init__(self, player: Player, loaded: LoadedPlayers) -> None:
        self.player, self._rules = player, batch(loaded.game)
        self._agent = player.open(loaded)
        self._seconds = 0.0
        self._decisions = 0

    def play(self, turn: Turn, stakes: StakesRows | None = None) -> tuple[Ints, States]:
        """The player's moves, and the positions that they lead to."""
        states = turn.states.copy()
        self._decisions += len(turn.slots)
        moves = np.asarray(self._timed(lambda: self._agent.choose(turn, stakes)), np.int64)
        if moves.shape != turn.slots.shape or ILLEGAL in self._rules.advance(states, turn.chances, moves):
            raise RunError(f"the player {self.player.label} made an illegal move")
        return moves, states

    def decide(self, turn: Turn, stakes: StakesRows | None = None) -> Decided:
        self._decisions += len(turn.slots)
        return self._timed(lambda: self._agent.decide(turn, stakes))

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        self._decisions += len(turn.slots)
        return self._timed(lambda: self._agent.rank(turn, stakes))

    def doubles(self, offer: Offer) -> Flags:
        return self._timed(lambda: self._agent.doubles(offer))

    def takes(self, offer: Offer) -> Flags:
        return self._timed(lambda: self._agent.takes(offer))

    def ask(self, question: Callable[[NetworkAgent], Answer]) -> Answer:
        """What only a player that values positions can tell."""
        agent = self._agent
        if not isinstance(agent, NetworkAgent):
            raise InputError(f"{self.player.label} gives positions no values. Choose network, lookahead or rollout.")
        return self._timed(lambda: question(agent))

    @property
    def child_cpu_seconds(self) -> float:
        return self._agent.child_cpu_seconds()

    @property
    def cost(self) -> Cost:
        agent = self._agent
        seconds = self._seconds + agent.child_cpu_seconds()
        return Cost(seconds, self._decisions, agent.leaves, agent.simulations, agent.cut_off)

    def _timed(self, call: Callable[[], Answer]) -> Answer:
        started = work_time()
        answer = call()
        self._seconds += work_time() - started
        return answer

    def __exit__(self, *_: object) -> None:
        self._agent.close()
