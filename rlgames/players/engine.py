"""What the players share that ask another program about one position at a time."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from rlgames.arrays import Boards, Flags, Ints
from rlgames.errors import RunError
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.identifiers import position_id
from rlgames.games.options import Options
from rlgames.games.stakes import Offer, Stakes, StakesRows
from rlgames.parallel import raise_if_stopped
from rlgames.players.agent import Agent, Turn


class EngineAgent(Agent):
    name: str

    @abstractmethod
    def _move(self, position: Boards, roll: int, stakes: Stakes | None) -> tuple[Boards | None, object]:
        """The afterstate of its move, if its answer can be read, and that answer."""

    @abstractmethod
    def _doubles(self, position: Boards, stakes: Stakes) -> bool: ...

    @abstractmethod
    def _takes(self, position: Boards, stakes: Stakes) -> bool:
        """Both are seen by the doubler."""

    def doubles(self, offer: Offer) -> Flags:
        return np.array([self._doubles(*each) for each in _one_by_one(offer)], bool)

    def takes(self, offer: Offer) -> Flags:
        return np.array([self._takes(*each) for each in _one_by_one(offer)], bool)

    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        options = Options.of(self.game, turn.states, turn.chances)
        chosen = options.starts[:-1].copy()
        for i in np.flatnonzero(options.counts > 1):
            raise_if_stopped()
            position, roll = turn.states[i], turn.chances[i]
            board, answer = self._move(position, roll, None if stakes is None else Stakes.of_row(stakes[i]))
            legal = options.afterstates[options.starts[i] : options.starts[i + 1]]
            if board is None or not len(found := np.flatnonzero((legal == board).all(axis=1))):
                question = f"{position_id(position)} with {DICE[roll]}"
                raise RunError(f"{self.name} answered {answer!r} to {question}: no legal move")
            chosen[i] += found[0]
        return options.moves[chosen]


def _one_by_one(offer: Offer) -> Iterator[tuple[Boards, Stakes]]:
    for position, stakes in zip(offer.states, offer.stakes, strict=True):
        raise_if_stopped()
        yield position, Stakes.of_row(stakes)
