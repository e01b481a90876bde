"""Matches of any game, in pairs: games 2k and 2k + 1 have the same dice, and the player starts the first."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Ints
from rlgames.compiled.streams import stream
from rlgames.errors import RunError
from rlgames.evaluation.seat import Cost, Seat
from rlgames.games.batch import ILLEGAL, batch, draws
from rlgames.games.contract import ONGOING
from rlgames.parallel import map_chunks, raise_if_stopped, ranges
from rlgames.players.agent import Turn
from rlgames.players.arena import Arena
from rlgames.players.player import Player

PLAYER, OPPONENT = 0, 1


class Played(NamedTuple):
    """What one side did on one turn, in the games where it was to move."""

    number: int  # of the turn, from 0
    side: int
    turn: Turn
    moves: Ints


class Scores(NamedTuple):
    """The results of a chunk of pairs."""

    points: Ints  # [pairs, 2], for the player
    costs: tuple[Cost, Cost]


@dataclass(frozen=True)
class Match:
    arena: Arena
    player: Player
    opponent: Player
    seed: int
    purpose: str = "evaluate"  # matches with different purposes share no dice

    def play(self, games: int, threads: int, stop: threading.Event | None = None, done: int = 0) -> Iterator[Scores]:
        """Play the games after the first `done`, in chunks that are cut the same way for any number of threads."""
        size = max(min(self.player.chunk_size, self.opponent.chunk_size) // 2, 1)
        return map_chunks(self.play_pairs, ranges(games // 2, size, done // 2), threads, stop)

    def play_pairs(self, pairs: range, watch: Callable[[Played], None] | None = None) -> Scores:
        """Play a chunk in lockstep, and show every move to `watch`."""
        rules = batch(self.arena.game)
        numbers = np.arange(2 * pairs.start, 2 * pairs.stop)
        dice = draws(stream(self.seed, f"{self.purpose}/dice"), numbers // 2)
        states = np.tile(self.arena.game.start, (len(numbers), 1))
        points = np.full(len(numbers), ONGOING)
        with Seat(self.player, self.arena) as player, Seat(self.opponent, self.arena) as opponent:
            number = 0
            while len(live := np.flatnonzero(points == ONGOING)):
                key = stream(self.seed, f"{self.purpose}/choices/{number}")
                for side, seat in ((PLAYER, player), (OPPONENT, opponent)):
                    raise_if_stopped()
                    slots = live[(live + number) % 2 == side]
                    if not len(slots):
                        continue
                    turn = Turn(states[slots], rules.chances(dice[slots], number), draws(key, numbers[slots]), slots)
                    moves, after = seat.choose(turn), states[slots]
                    if moves.shape != slots.shape or ILLEGAL in (results := rules.advance(after, turn.chances, moves)):
                        raise RunError(f"the player {seat.player.name} made an illegal move")
                    if watch:
                        watch(Played(number, side, turn, moves))
                    states[slots] = after
                    points[slots] = results if side == PLAYER else np.where(results == ONGOING, ONGOING, -results)
                number += 1
            return Scores(points.reshape(-1, 2), (player.cost, opponent.cost))
