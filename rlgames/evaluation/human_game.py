"""One game between a person and a player, whose moves can be taken back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rlgames.arrays import States
from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.games.batch import batch, bits_by_number, moves_of, successors
from rlgames.games.contract import ONGOING, Game, Situation
from rlgames.players.agent import Turn


class _Made(NamedTuple):
    state: States  # before the move
    move: int
    was_typed: bool


@dataclass
class HumanGame:
    """The dice follow from the seed and the number of the turn, so taking a move back does not change them."""

    game: Game
    seed: int
    start: Situation
    you_start: bool
    _made: list[_Made] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.state = self.start.state

    @property
    def is_your_turn(self) -> bool:
        return self.you_start == (len(self._made) % 2 == 0)

    @property
    def chance(self) -> int:
        return self._chance(len(self._made))

    @property
    def turn(self) -> Turn:
        keys = bits_by_number(stream(self.seed, "play/choices"), np.array([len(self._made)]))
        return Turn(self.state[None].copy(), np.array([self.chance]), keys, np.arange(1))

    @property
    def is_blocked(self) -> bool:
        return bool(moves_of(self.game, self.state, self.chance).tolist() == [self.game.pass_move])

    @property
    def your_points(self) -> int | None:
        """None while the game goes on."""
        points = int(batch(self.game).results(self.state[None].copy())[0])
        return None if points == ONGOING else -points if self.is_your_turn else points

    def read(self, text: str) -> int:
        """The move that a person typed. If it is not legal, the error names the rule."""
        moves = moves_of(self.game, self.state, self.chance).tolist()
        if not text and len(moves) == 1:
            return int(moves[0])
        if self.game.read_move:
            return self.game.read_move(self.state, self.chance, text)
        if text not in map(str, moves):
            was_free = text in map(str, moves_of(self.game, self.game.start, self.chance))
            cause = f"there is no room left at {text}" if was_free else f"{text!r} is not a move"
            raise InputError(f"{cause}. Choose from {', '.join(map(str, moves))}")
        return int(text)

    def play(self, move: int, was_typed: bool = False) -> None:
        after = dict(successors(self.game, self.state, self.chance))[move]
        self._made.append(_Made(self.state, move, was_typed))
        self.state = after

    def undo(self) -> None:
        """Go back to before the last move that was typed."""
        if not (typed := [number for number, made in enumerate(self._made) if made.was_typed]):
            raise InputError("there is no move of yours to take back")
        self.state = self._made[typed[-1]].state
        del self._made[typed[-1] :]

    def history(self) -> list[tuple[int, str | int]]:
        """The chance event and the name of each move."""
        return [(self._chance(i), self.game.move_name(made.state, made.move)) for i, made in enumerate(self._made)]

    def _chance(self, number: int) -> int:
        if number == 0 and self.start.chance is not None:
            return self.start.chance
        has_opening = np.array_equal(self.start.state, self.game.start)
        return int(batch(self.game).chances(np.array([stream(self.seed, "play/dice")]), number + (not has_opening))[0])
