"""Games played to the end, or to the turn limit, by a quick policy, for any game."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.compiled.jit import helper, inline
from rlgames.compiled.streams import below, random_bits
from rlgames.games.contract import ONGOING, Game
from rlgames.models import pubeval


class Workspace(NamedTuple):
    """Buffers for one search."""

    state: States
    before: States  # the last move of a descent
    spare: States
    other_spare: States
    moves: Ints
    replies: Ints

    @classmethod
    def for_game(cls, game: Game) -> "Workspace":
        moves = np.empty(game.max_moves, np.int64)
        return cls(*np.tile(game.start, (4, 1)), moves, moves.copy())  # type: ignore[call-arg]


# (workspace with the state, event, random bits) -> move
PlayoutPolicy: TypeAlias = Callable[[Workspace, int, int], int]
# (workspace, key, the most turns to play) -> points for the player who just moved, or ONGOING if it was cut off
Playout: TypeAlias = Callable[[Workspace, int, int], int]


@inline
def copy_state(target: States, source: States) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@cache
def generic_tactics(game: Game) -> Callable[[Workspace, int], int]:
    """Lists the moves that win at once; or else those that allow no immediate win; or else all.

    With dice the reply is not known, so only the first part applies.
    """
    list_moves, apply, result, has_dice = game.moves, game.apply, game.result, game.has_dice

    @inline
    def wins(state: States, move: int, after: States) -> bool:
        copy_state(after, state)
        apply(after, move)
        return result(after) > 0

    @helper
    def tactics(work: Workspace, event: int) -> int:
        count, kept = list_moves(work.state, event, work.moves), 0
        for i in range(count):
            if wins(work.state, work.moves[i], work.spare):
                work.moves[kept] = work.moves[i]
                kept += 1
        if kept or has_dice:
            return kept if kept else count
        for i in range(count):
            wins(work.state, work.moves[i], work.spare)
            loses = ONGOING < result(work.spare) < 0
            if result(work.spare) == ONGOING:
                for j in range(list_moves(work.spare, 0, work.replies)):
                    loses = loses or wins(work.spare, work.replies[j], work.other_spare)
            if not loses:
                work.moves[kept] = work.moves[i]
                kept += 1
        return kept if kept else count

    return tactics


@cache
def tactical_moves(game: Game, for_playouts: bool = False) -> Callable[[Workspace, int], int]:
    """The game's own tactics if it has them, and else the generic ones. Playouts may get only some of those moves."""
    own = game.preferred if for_playouts and game.preferred else game.tactics
    if own is None:
        return generic_tactics(game)

    @inline
    def tactics(work: Workspace, event: int) -> int:
        return own(work.state, event, work.moves)

    return tactics


def _policy(game: Game, name: str) -> PlayoutPolicy:
    list_moves, tactics = game.moves, tactical_moves(game, for_playouts=True)

    @inline
    def at_random(work: Workspace, event: int, bits: int) -> int:
        return int(work.moves[below(bits, list_moves(work.state, event, work.moves))])

    @inline
    def by_tactics(work: Workspace, event: int, bits: int) -> int:
        return int(work.moves[below(bits, tactics(work, event))])

    @inline
    def by_pubeval(work: Workspace, event: int, bits: int) -> int:
        return pubeval.pick(work.state, work.moves, list_moves(work.state, event, work.moves), work.spare)

    return {"random": at_random, "tactical": by_tactics, "pubeval": by_pubeval}[name]


@cache
def playout(game: Game, name: str) -> Playout:
    policy, chance, apply, result = _policy(game, name), game.chance, game.apply, game.result

    @helper
    def play(work: Workspace, key: int, turns: int) -> int:
        turn, points = 0, result(work.state)
        while points == ONGOING:
            if turn >= turns:
                return ONGOING
            event = chance(random_bits(key, 2 * turn), False)
            apply(work.state, policy(work, event, random_bits(key, 2 * turn + 1)))
            turn, points = turn + 1, result(work.state)
        return -points if turn % 2 else points

    return play
