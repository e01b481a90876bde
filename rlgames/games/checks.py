"""Arrays from a user, checked before they reach compiled code."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.errors import InputError
from rlgames.games.backgammon.dice import DICE
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING, Game
from rlgames.games.events import has_rolls


def checked_afterstates(game: Game, given: Any) -> States:
    """A copy [n, size] in the game's own type."""
    return _checked(game, given, "afterstates", batch(game).positions_after)


def _checked(game: Game, given: Any, name: str, as_positions: Callable[[States], States] = np.asarray) -> States:
    size = len(game.start)
    states = whole_numbers(given, name)
    if states.shape == (0,):
        states = states.reshape(0, size)
    if states.ndim != 2 or states.shape[1] != size:
        raise InputError(f"{name} must have the shape [n, {size}] in {game.name}, not {list(states.shape)}")
    converted = np.array(states, game.start.dtype, order="C")
    are_sound = (converted == states).all(axis=1)
    if game.are_possible:
        are_sound &= game.are_possible(as_positions(converted))
    if not are_sound.all():
        row = int(np.argmin(are_sound))
        raise InputError(f"{name}[{row}] is no possible state of {game.name}: {states[row].tolist()}")
    return converted


def checked_positions(game: Game, given: Any, name: str, in_play: bool = False, may_be_empty: bool = False) -> States:
    """A copy, from an array or from `Position`s. With `in_play`, none may be over, and as a rule there must be some."""
    if hasattr(given, "state_in"):
        raise InputError(f"{name} must be a list or an array. Put a single position in a list.")
    if isinstance(given, Sequence | Iterator) and not isinstance(given, str):
        given = [each.state_in(game) if hasattr(each, "state_in") else each for each in given]
    states = _checked(game, given, name)
    if in_play and not len(states) and not may_be_empty:
        raise InputError(f"{name} holds no position")
    if in_play and len(over := np.flatnonzero(batch(game).results(states) != ONGOING)):
        raise InputError(f"{name}[{over[0]}] is a game that is over")
    return states


def checked_events(game: Game, given: Any, count: int) -> Ints:
    events = whole_numbers(given, "events")
    if events.shape != (count,) or (events < 0).any() or (events >= game.events).any():
        raise InputError(f"events must be {count} numbers from 0 to {game.events - 1}, one for each position")
    return events.astype(np.int64)


def given_events(game: Game, count: int, dice: Any, events: Any) -> Ints | None:
    """The chance events [count] that either argument names, or None. One roll or event stands for all positions."""
    if dice is not None and events is not None:
        raise InputError("give dice or events, and not both")
    if dice is not None:
        return _rolls(game, dice, count)
    if events is None:
        return None
    numbers = whole_numbers(events, "events")
    return checked_events(game, numbers if numbers.ndim else numbers.repeat(count), count)


def _rolls(game: Game, given: Any, count: int) -> Ints:
    if not has_rolls(game):
        cause = f"does not throw two. Give events, from 0 to {game.events - 1}" if game.has_dice else "has none"
        raise InputError(f"dice: {game.name} {cause}")
    dice = whole_numbers(given, "dice")
    if dice.shape not in ((2,), (count, 2)) and (count or dice.size):
        raise InputError(f"dice must be one roll, or have the shape [{count}, 2], not {list(dice.shape)}")
    if len(wrong := dice[(dice < 1) | (dice > 6)]):
        raise InputError(f"dice must be from 1 to 6, not {wrong[0]}")
    rolls, (high, low) = np.zeros((7, 7), np.int64), DICE.T
    rolls[high, low] = rolls[low, high] = np.arange(len(DICE))
    return np.resize(rolls[tuple(dice.reshape(-1, 2).T.astype(np.int64))], count)


def whole_numbers(given: Any, name: str) -> States:
    try:
        array = np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be an array of whole numbers: {error}") from None
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must hold whole numbers, not {array.dtype}")
    return array
