"""Chance events as people write and read them. Only a game that throws backgammon's dice has rolls."""

from rlgames.arrays import Ints
from rlgames.errors import InputError
from rlgames.games.backgammon.dice import DICE, ROLLS, roll_of, throw
from rlgames.games.contract import Game


def has_rolls(game: Game) -> bool:
    return game.chance is throw and game.events == ROLLS


def dice_of(rolls: Ints) -> Ints:
    """[n, 2], with the higher die first."""
    dice: Ints = DICE.take(rolls, axis=0)
    return dice


def event_text(game: Game, event: int) -> str:
    return "{}-{}".format(*DICE[event]) if has_rolls(game) else f"event {event}"


def event_of(game: Game, dice: object) -> int:
    """The event that two dice stand for. In any game, that is the number of their roll."""
    if not game.has_dice:
        raise InputError(f"dice: {game.name} has none")
    if (event := roll_of(dice)) >= game.events:
        raise InputError(f"dice: {_digits(event)} is no chance event of {game.name}. {how_to_choose(game)}")
    return event


def how_to_choose(game: Game) -> str:
    """A sentence on how dice name the events of a game that has no rolls."""
    choices = ", ".join(f"{_digits(event)} for event {event}" for event in range(min(game.events, ROLLS)))
    return f"Give {choices}, or let the game's `parse` read the event from the position."


def _digits(roll: int) -> str:
    return "{}{}".format(*DICE[roll])
