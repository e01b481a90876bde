"""A fixed estimate of how fast a run trains. It reads no clock, so what is sized by it is the same on any machine.

It takes a run's values by dotted key, since `resolve.py` needs it before there are settings.
"""

from itertools import pairwise

from rlgames.settings import Keys

# On one thread of a server, in backgammon. Most other games are quicker.
_SECONDS_A_GAME, _SECONDS_A_WEIGHT = 2e-4, 1e-8
_INPUTS = 200
_ALL_ROLLS, _ONE_ROLL = 4, 14  # times the cost, for targets that try every roll. One-roll ones take small steps too
_TORCH = 12  # for the torch evaluator
_ALL_MOVES = 2  # and for each pass of a policy over all moves


def seconds_per_game(values: Keys) -> float:
    """The time to play one game of self-play and to learn from it, to within a factor of about three."""
    weights = sum(inputs * outputs for inputs, outputs in pairwise((_INPUTS, *values["model.hidden"])))
    seconds: float = _SECONDS_A_GAME + _SECONDS_A_WEIGHT * weights
    seconds *= _TORCH if values["evaluator"] == "torch" else 1
    if values["algorithm"] == "alphazero":
        return seconds * (2 * _ALL_MOVES + int(values["alphazero.simulations"]))
    if values["algorithm"] == "ppo":
        return seconds * _ALL_MOVES * (1 + int(values["ppo.epochs"]))
    if values["algorithm"] == "distill":  # with a teacher that is as quick as one ply of the student
        return seconds * (1 + int(values["distill.decisions"]))
    if values["td.target"] == "one_roll":
        return seconds * _ONE_ROLL
    return seconds * _ALL_ROLLS if values["td.luck"] or values["algorithm"] == "cube" else seconds


def expected_games(values: Keys) -> float:
    """The budget in games. For one in minutes, it is an estimate for one thread of a CPU."""
    minutes = values["minutes"] or values["cpu_minutes"] or 0
    return float(values["games"] or 60 * minutes / seconds_per_game(values))
