"""One game between a person and a player, whose moves can be taken back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rlgames.arrays import States
from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.games.batch import batch, bits_by_number, moves_of, successors
from rlgames.games.contract import ONGOING, Game, Situation
from rlgames.games.events import event_text
from rlgames.games.stakes import Offer, Stakes, StakesRows, counted
from rlgames.players.agent import Turn

DOUBLE, NO_DOUBLE, TAKE, PASS = "double", "roll", "take", "pass"


class _GameState(NamedTuple):
    """All that changes in a game."""

    state: States
    stakes: Stakes | None  # as the side on roll sees them
    turns: int = 0  # that have been played
    cube_action: str | None = None  # the last one of this turn


class _Undoable(NamedTuple):
    before: _GameState
    choice: int | str  # a move or a cube action
    was_typed: bool


@dataclass
class HumanGame:
    """The dice follow from the seed and the number of the turn, so taking a move back does not change them."""

    game: Game
    seed: int
    start: Situation
    you_start: bool
    first_stakes: Stakes | None = None  # as the side that starts sees them
    _made: list[_Undoable] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._now = _GameState(self.start.state, self.first_stakes)

    @property
    def state(self) -> States:
        return self._now.state

    @property
    def stakes(self) -> Stakes | None:
        """The stakes as the side on roll sees them, or None in cubeless play."""
        return self._now.stakes

    @property
    def stakes_rows(self) -> StakesRows | None:
        return self.stakes.rows() if self.stakes else None

    @property
    def is_your_turn(self) -> bool:
        return self.you_start == (self._now.turns % 2 == 0)

    @property
    def may_double(self) -> bool:
        """Whether the side on roll has yet to decide that."""
        has_rolled = self._now.turns == 0 and (self.start.chance is not None or self._has_opening)
        return bool(self.stakes and self.stakes.may_double and self._now.cube_action is None and not has_rolled)

    @property
    def is_doubled(self) -> bool:
        return self._now.cube_action == DOUBLE

    @property
    def offer(self) -> Offer:
        assert self.stakes
        return Offer(self.turn.states, self.stakes.rows(), ~self.turn.keys)

    @property
    def chance(self) -> int:
        return self._chance(self._now.turns)

    @property
    def turn(self) -> Turn:
        keys = bits_by_number(stream(self.seed, "play/choices"), np.array([self._now.turns]))
        return Turn(self.state[None].copy(), np.array([self.chance]), keys, np.arange(1))

    @property
    def is_blocked(self) -> bool:
        return bool(moves_of(self.game, self.state, self.chance).tolist() == [self.game.pass_move])

    @property
    def your_result(self) -> int | None:
        """The person's points for each unit of the cube, or None while the game goes on."""
        results = batch(self.game).results(self.state[None].copy())
        if self._now.cube_action == PASS:
            results[0] = -1
        if results[0] == ONGOING:
            return None
        result = int((counted(results, self.stakes.rows()) if self.stakes else results)[0])
        return -result if self.is_your_turn else result

    @property
    def your_points(self) -> int | None:
        result = self.your_result
        return result * self.stakes.cube if result and self.stakes else result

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
        self._made.append(_Undoable(self._now, move, was_typed))
        self._now = _GameState(after, self.stakes.turned if self.stakes else None, self._now.turns + 1)

    def act(self, action: str, was_typed: bool = False) -> None:
        """Make a cube action."""
        assert self.stakes
        self._made.append(_Undoable(self._now, action, was_typed))
        self._now = self._now._replace(cube_action=action, stakes=self.stakes.taken if action == TAKE else self.stakes)

    def undo(self) -> None:
        """Go back to before the last move or cube action that was typed."""
        if not (typed := [number for number, made in enumerate(self._made) if made.was_typed]):
            raise InputError("there is no move of yours to take back")
        self._now = self._made[typed[-1]].before
        del self._made[typed[-1] :]

    def history(self) -> Iterator[str]:
        """A line for each move, with any chance event, and for each double and its answer."""
        for before, choice, _ in self._made:
            if isinstance(choice, str):
                yield from [choice] * (choice != NO_DOUBLE)
            else:
                event = f"{event_text(self.game, self._chance(before.turns))}: " * self.game.has_dice
                yield f"{event}{self.game.move_name(before.state, choice)}"

    @property
    def _has_opening(self) -> bool:
        return np.array_equal(self.start.state, self.game.start)

    def _chance(self, number: int) -> int:
        if number == 0 and self.start.chance is not None:
            return self.start.chance
        dice = np.array([stream(self.seed, "play/dice")])
        return int(batch(self.game).chances(dice, number + (not self._has_opening))[0])
