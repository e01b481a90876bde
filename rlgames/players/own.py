"""A player that a user wrote."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.errors import InputError, RunError
from rlgames.games.backgammon import Backgammon, Position
from rlgames.games.backgammon.dice import DICE
from rlgames.games.batch import moves_of
from rlgames.games.contract import Game
from rlgames.own_code import user_code_errors, with_options
from rlgames.parallel import raise_if_stopped
from rlgames.players.agent import Agent, Turn


@dataclass(frozen=True)
class Decision:
    """What a user's player is asked."""

    game: str
    moves: list[Any]  # at least two: in backgammon each is a `Move`, and in the other games a number
    state: States  # as the game's rules hold it
    position: Position | None  # in backgammon
    dice: tuple[int, int] | None
    _key: int
    event: int = 0  # the chance event, in any game

    @cached_property
    def rng(self) -> np.random.Generator:
        """Random numbers that follow from the seed, the game and the turn."""
        return np.random.default_rng(self._key % 2**64)


class OwnAgent(Agent):
    def __init__(self, game: Game, name: str, code: Callable[..., Any], options: Mapping[str, Any]) -> None:
        super().__init__(game)
        self._name = f"the player {name}"
        with user_code_errors(self._name, InputError):
            self._decide = with_options(code, options)

    def choose(self, turn: Turn) -> Ints:
        return np.array([self._move(*each) for each in zip(turn.states, turn.chances, turn.keys, strict=True)])

    def _move(self, state: States, chance: int, key: int) -> int:
        raise_if_stopped()
        moves: list[int] = moves_of(self.game, state, chance).tolist()
        if len(moves) == 1:
            return moves[0]
        position = Position.of_board(state) if isinstance(self.game, Backgammon) else None
        dice = tuple(DICE[chance].tolist()) if position else None
        shown = position.legal_moves(dice) if position and dice else moves
        with user_code_errors(self._name, RunError):
            decision = Decision(self.game.name, list(shown), state.copy(), position, dice, int(key), int(chance))
            chosen = self._decide(decision)
            if chosen not in shown:
                raise ValueError(f"it returned {chosen!r}, which is not among the decision's moves")
            return moves[shown.index(chosen)]
