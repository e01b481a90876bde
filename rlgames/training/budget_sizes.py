"""The rounds, batches and learning rate that suit a new network's budget.

A result travels back through a game by only a few moves each time that the network is fitted to its own targets. So a
new network plays no better than chance for its first few hundred steps, however many games each step has. Later, large
batches do better, since they are cheaper and less noisy. Hence a short run takes smaller rounds and batches, and a ramp
begins with smaller ones still. experiments/learning measures both. A long run is held back by the noise of its steps
instead, and takes a lower rate.

All values are by dotted key.
"""

import math

from rlgames.games import game_config
from rlgames.settings import Keys, game_defaults
from rlgames.training.costs import expected_games

SIZES = ("td.games_per_round", "optim.batch_size")

_FULL_BUDGET = 100_000  # the games from which a run takes the game's full sizes, unless the game's file says otherwise
_EXPONENT = 0.7  # below that, the sizes fall with this power of the budget
_SMALLEST = (10, 256)  # round and batch
_ONE_ROLL_SLOWNESS, _ONE_ROLL_SMALLEST = 20, (1, 32)  # its targets look one move ahead, and so it needs more steps
_DISTILL_SOONER = 16  # its batches are small, so its rate falls early
_DISTILL_LOWEST, _DISTILL_HIGHEST = 0.002, 0.005  # rates outside these did no better in trials


def budget_sizes(of_game: Keys, values: Keys, chosen: Keys) -> Keys:
    """The defaults of the `SIZES` that are not among the `chosen` keys of a user or a preset.

    `of_game` are the game's defaults, and `values` are the run's so far.
    """
    is_one_roll = values["td.target"] == "one_roll"
    fewest_games, fewest_positions = _ONE_ROLL_SMALLEST if is_one_roll else _SMALLEST
    full_round, full_batch = (of_game[key] for key in SIZES)
    share = (_share_of_full_budget(of_game, values) / (_ONE_ROLL_SLOWNESS if is_one_roll else 1)) ** _EXPONENT
    share = max(share, chosen.get("optim.batch_size", 0) / full_batch)  # a round must fill a batch
    games = _nearest_divisor(full_round, max(share * full_round, fewest_games))
    fitted = zip(SIZES, (games, max(round(share * full_batch), fewest_positions)), strict=True)
    return {key: min(size, values[key]) for key, size in fitted if key not in chosen}


def ramp_games(of_game: Keys, values: Keys) -> int | None:
    """The game's own ramp, which is shorter in proportion in a short run."""
    return round((of_game["td.ramp_games"] or 0) * min(_share_of_full_budget(of_game, values), 1)) or None


def learning_rate(of_game: Keys, values: Keys) -> Keys:
    """Beyond the game's `long_budget`, its own optimiser's rate falls with the square root of the budget.

    With a larger batch, the same games make fewer steps, and so count for less.
    """
    long_budget = game_config(values["game"]).get("sizes", {}).get("long_budget", math.inf)
    if any(values[key] != of_game[key] for key in ("optim.name", "optim.lr")):
        return {}
    long_budget *= max(values["optim.batch_size"] / of_game["optim.batch_size"], 1)
    is_distill = values["algorithm"] == "distill"
    long_budget /= _DISTILL_SOONER if is_distill else 1
    rate = of_game["optim.lr"] * math.sqrt(min(long_budget / expected_games(values), 1))
    if is_distill:
        rate = min(max(rate, _DISTILL_LOWEST), _DISTILL_HIGHEST)
    return {"optim.lr": float(f"{rate:.2g}")}


def _share_of_full_budget(of_game: Keys, values: Keys) -> float:
    tuned = game_defaults(values["game"], "sizes")
    games = values["games"] or tuned.get("speed", 1) * expected_games(values)
    return float(games / min(tuned.get("full_budget", _FULL_BUDGET), of_game["games"]))


def _nearest_divisor(number: int, wanted: float) -> int:
    """Rounds of such a size end wherever full ones would, so matches and checkpoints still fall on round numbers."""
    divisors = (divisor for divisor in range(1, number + 1) if number % divisor == 0)
    return min(divisors, key=lambda divisor: abs(math.log(divisor / wanted)))
