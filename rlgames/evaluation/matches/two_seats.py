"""Games between two players."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Flags, Ints, States
from rlgames.evaluation.matches.seat import Seat
from rlgames.games.batch import batch, bits_by_key
from rlgames.games.contract import ONGOING, Game
from rlgames.games.stakes import Offer, StakesRows, may_double, taken, turned
from rlgames.games.turns import Deal, Turn, play_turns

PLAYER, OPPONENT = 0, 1
_RANDOM_MOVES = -1  # the number of the bits that random turns take from a game's dice. No turn's roll does
_CUBE_ACTIONS = -3  # and of those that cube actions take from a turn's key


class SideMoved(NamedTuple):
    """What one side did on one turn, in the games where it was to move."""

    number: int  # of the turn
    side: int
    turn: Turn
    moves: Ints
    stakes: StakesRows | None = None  # as that side saw them


class Endings(NamedTuple):
    """How n games ended."""

    points: Ints  # [n], for PLAYER, without the cube. A pass is a single game
    cut_off: int  # how many reached the turn limit. Each is a draw, with 0 points


class Cubes:
    """The stakes of n games in play."""

    def __init__(self, stakes: StakesRows) -> None:
        self.stakes = stakes.copy()  # as PLAYER sees them
        self.doubles: list[list[int]] = [[] for _ in stakes]  # the turns that began with one
        self.offered, self.passed = np.zeros(2, np.int64), np.zeros(2, np.int64)  # by each side, in all games

    def seen_by(self, side: int, slots: Ints) -> StakesRows:
        return self.stakes[slots] if side == PLAYER else turned(self.stakes[slots])

    def act(self, seats: tuple[Seat, Seat], side: int, offer: Offer, slots: Ints, number: int) -> Flags:
        """Let one side double in some games, and the other answer. Returns which of them end in a pass."""
        rows, passed = np.flatnonzero(may_double(offer.stakes)), np.zeros(len(slots), bool)
        if len(rows) and len(rows := rows[seats[side].doubles(offer.only(rows))]):
            takes = seats[1 - side].takes(offer.only(rows))
            passed[rows[~takes]], raised = True, taken(offer.stakes[rows[takes]])
            self.stakes[slots[rows[takes]]] = raised if side == PLAYER else turned(raised)
            self.offered[side] += len(rows)
            self.passed[1 - side] += passed.sum()
            for slot in slots[rows]:
                self.doubles[slot].append(number)
        return passed


def play_games(
    game: Game,
    seats: tuple[Seat, Seat],
    deal: Deal,
    starters: Ints,
    watch: Callable[[SideMoved], None] | None = None,
    random_turns: int = 0,
    cubes: Cubes | None = None,
) -> Endings:
    """Play to the end or to the game's turn limit, showing every move to `watch`.

    `starters` [n] holds PLAYER or OPPONENT. The moves of the first `random_turns` follow from the dice alone. Nobody
    doubles before those, or before the opening roll.
    """
    first_choice = deal.first_turn + random_turns

    def random_moves(turn: Turn, number: int) -> tuple[Ints, States]:
        rules, states = batch(game), turn.states.copy()
        keys = bits_by_key(bits_by_key(deal.dice[turn.slots], _RANDOM_MOVES), number)
        rules.advance(states, turn.chances, moves := rules.random_moves(states, turn.chances, keys))
        return moves, states

    def by_side(slots: Ints, number: int) -> Iterator[tuple[int, Ints]]:
        """The rows of the games in which each side is to move, if there are any."""
        movers = (starters[slots] + number - deal.first_turn) % 2
        return ((side, rows) for side in (PLAYER, OPPONENT) if len(rows := np.flatnonzero(movers == side)))

    def play(turn: Turn, number: int) -> States:
        reached = np.empty_like(turn.states)
        for side, rows in by_side(turn.slots, number):
            theirs = turn.only(rows)
            stakes = cubes.seen_by(side, theirs.slots) if cubes else None
            is_random = number < first_choice
            moves, reached[rows] = random_moves(theirs, number) if is_random else seats[side].play(theirs, stakes)
            if watch:
                watch(SideMoved(number, side, theirs, moves, stakes))
        return reached

    def passes(states: States, slots: Ints, number: int) -> Flags:
        assert cubes
        passed = np.zeros(len(slots), bool)
        for side, rows in by_side(slots, number) if number >= max(first_choice, 1) else ():
            keys = bits_by_key(bits_by_key(deal.keys[slots[rows]], number), _CUBE_ACTIONS)
            offer = Offer(states[rows], cubes.seen_by(side, slots[rows]), keys)
            passed[rows] = cubes.act(seats, side, offer, slots[rows], number)
        return passed

    results, turns = play_turns(game, deal, play, passes=passes if cubes else None)
    points = np.where(results == ONGOING, 0, results)  # for the last mover
    return Endings(np.where((starters + turns) % 2 == OPPONENT, points, -points), int((results == ONGOING).sum()))
