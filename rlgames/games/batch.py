"""Any game's rules applied to many states at once."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.compiled.jit import kernel
from rlgames.compiled.streams import below, random_bits
from rlgames.errors import InputError
from rlgames.games.contract import ONGOING, Game, Situation
from rlgames.games.pons import IGNORED_SCORE, without_score

ILLEGAL = -127  # in place of a result, when the move was not legal
_NO_EVENTS = "The moves played name no chance events, so event 0 is taken wherever none is given."


class Batch(NamedTuple):
    chances: Callable[[Ints, int], Ints]  # (dice keys [n], turn) -> chance events [n]
    expand: Callable[[States, Ints], tuple[Ints, Ints]]  # -> (moves [m], where each state's moves start [n + 1])
    random_moves: Callable[[States, Ints, Ints], Ints]  # (states, events, random keys) -> moves [n]
    advance: Callable[[States, Ints, Ints], Ints]  # (states, events, moves), in place -> results [n]
    results: Callable[[States], Ints]


@kernel
def bits_by_number(key: int, numbers: Ints) -> Ints:
    """Random bits for each number, from one key."""
    bits = np.empty_like(numbers)
    for i, number in enumerate(numbers):
        bits[i] = random_bits(key, number)
    return bits


@kernel
def bits_by_key(keys: Ints, number: int) -> Ints:
    """The random bits of one number, from each key."""
    bits = np.empty_like(keys)
    for i, key in enumerate(keys):
        bits[i] = random_bits(key, number)
    return bits


@cache
def batch(game: Game) -> Batch:
    chance, list_moves, apply, result, max_moves = game.chance, game.moves, game.apply, game.result, game.max_moves

    @kernel
    def chances(keys: Ints, turn: int) -> Ints:
        events = np.empty_like(keys)
        for i, key in enumerate(keys):
            events[i] = chance(random_bits(key, turn), turn == 0)
        return events

    @kernel
    def expand(states: States, events: Ints) -> tuple[Ints, Ints]:
        starts = np.zeros(len(states) + 1, np.int64)
        moves = np.empty(2 * max_moves, np.int64)
        for i in range(len(states)):
            if starts[i] + max_moves > len(moves):
                moves = np.concatenate((moves, moves))
            starts[i + 1] = starts[i] + list_moves(states[i], events[i], moves[starts[i] :])
        return moves[: starts[-1]], starts

    @kernel
    def random_moves(states: States, events: Ints, keys: Ints) -> Ints:
        chosen = np.empty_like(keys)
        moves = np.empty(max_moves, np.int64)
        for i in range(len(states)):
            chosen[i] = moves[below(keys[i], list_moves(states[i], events[i], moves))]
        return chosen

    @kernel
    def advance(states: States, events: Ints, chosen: Ints) -> Ints:
        points = np.full(len(states), ILLEGAL)
        moves = np.empty(max_moves, np.int64)
        for i in range(len(states)):
            for j in range(list_moves(states[i], events[i], moves)):
                if moves[j] == chosen[i]:
                    apply(states[i], chosen[i])
                    points[i] = result(states[i])
                    break
        return points

    @kernel
    def results(states: States) -> Ints:
        points = np.empty(len(states), np.int64)
        for i in range(len(states)):
            points[i] = result(states[i])
        return points

    return Batch(chances, expand, random_moves, advance, results)


def moves_of(game: Game, state: States, event: int) -> Ints:
    """The legal moves of one state."""
    return batch(game).expand(state[None].copy(), np.array([event]))[0]


def successors(game: Game, state: States, event: int) -> list[tuple[int, States]]:
    """Each legal move, with the state that it leads to."""
    moves = moves_of(game, state, event)
    states = np.tile(state, (len(moves), 1))
    batch(game).advance(states, np.full(len(moves), event), moves)
    return list(zip(moves.tolist(), states, strict=True))


def is_over(game: Game, state: States) -> bool:
    return bool(batch(game).results(state[None].copy())[0] != ONGOING)


def read_situation(game: Game, text: str | None) -> Situation:
    """A position in which there is a move to make. None is the start."""
    if text is None:
        return Situation(game.start, None)
    situation = game.parse(text) if game.parse else _read_moves(game, text)
    if situation.chance is not None and not 0 <= situation.chance < game.events:
        raise InputError(
            f"position {text!r}: its chance event is {situation.chance}, and {game.name} has 0 to {game.events - 1}"
        )
    if is_over(game, situation.state):
        raise InputError(f"position {text!r}: the game is already over")
    return situation


def _read_moves(game: Game, text: str) -> Situation:
    if game.name == "connect_four" and (moves := without_score(text)):
        return Situation(_replay(game, moves), 0, IGNORED_SCORE)
    return Situation(_replay(game, text), 0, _NO_EVENTS if game.has_dice else "")


def _replay(game: Game, text: str) -> States:
    state = game.start
    for number, digit in enumerate("".join(text.split()), 1):
        if is_over(game, state):
            raise InputError(f"position {text!r}: the game is already over before move {number}")
        reached = {str(move): after for move, after in successors(game, state, 0)}
        if digit not in reached:
            raise InputError(f"position {text!r}: move {number} is {digit}, and only {', '.join(reached)} are free")
        state = reached[digit]
    return state
