"""The sizes that a new run gets on a GPU, for the keys that its user left out.

A card needs thousands of games at once and large batches, and a network needs many steps. So the sizes grow with the
budget. experiments/learning has what they cost in learning.
"""

from typing import Any

from rlgames.settings import merged
from rlgames.training.settings import OptimSettings, TrainSettings

_FEWEST_ROUNDS = 290  # in a budget
_LARGEST_ROUND = 2048  # games
_ROUNDS_AT_ONCE = 8  # the games in play, over those of a round
_MOST_AT_ONCE, _MOST_AT_ONCE_WITH_LUCK = 16_384, 4096  # luck makes the moves of all 21 rolls
_BATCH_PER_GAME = 6  # positions, for each game of a round
_RATE_EXPONENT = 0.25  # the learning rate grows with this power of the batch


def gpu_sizes(settings: TrainSettings) -> dict[str, Any]:
    """By dotted key. They depend on the settings alone, so a run learns the same on any card and number of ranks."""
    td, optim, sizes = settings.td, settings.optim, dict[str, Any]()
    if "games_at_once" in td.given and td.games_at_once is None:
        return sizes
    fitting_round = _LARGEST_ROUND if settings.games is None else settings.games // _FEWEST_ROUNDS
    if td.games_at_once is not None:
        fitting_round = min(fitting_round, td.games_at_once)
    games = td.games_per_round
    if "games_per_round" not in td.given and fitting_round > games:
        games = sizes["td.games_per_round"] = min(fitting_round, _LARGEST_ROUND)
    if td.games_at_once is None:
        most = _MOST_AT_ONCE_WITH_LUCK if td.luck else _MOST_AT_ONCE
        sizes["td.games_at_once"] = max(min(_ROUNDS_AT_ONCE * min(games, fitting_round), most), games)

    # Only the usual optimiser, at its usual settings, is known to learn well from larger batches.
    is_usual = (optim.name, optim.batch_size) == (OptimSettings.name, OptimSettings.batch_size)
    batch = _BATCH_PER_GAME * sizes.get("td.games_per_round", 0)
    if is_usual and "batch_size" not in optim.given and batch > optim.batch_size:
        sizes["optim.batch_size"] = batch
        if "lr" not in optim.given:
            sizes["optim.lr"] = round(optim.lr * (batch / optim.batch_size) ** _RATE_EXPONENT, 3)
    return sizes


def with_gpu_sizes(settings: TrainSettings) -> TrainSettings:
    return TrainSettings.from_dict(merged(settings.to_dict(), gpu_sizes(settings)))


def gpu_notices(settings: TrainSettings) -> list[str]:
    """What was picked, and whether a given round leaves the card idle."""
    if not (sizes := gpu_sizes(settings)):
        return []
    notices = [f"For the GPU, this run takes {' '.join(f'{key}={value}' for key, value in sizes.items())}."]
    if "games_per_round" in settings.td.given and settings.td.games_per_round < _LARGEST_ROUND // 4:
        notices.append(
            f"Rounds of {settings.td.games_per_round:,} games leave a card mostly idle. "
            "The presets gpu and champion_gpu have larger ones."
        )
    return notices
