"""The sizes that suit a GPU.

A card needs thousands of games at once and large batches, and a network needs many steps. So the sizes grow with the
budget. experiments/learning has what they cost in learning.
"""

from rlgames.settings import Keys

_FEWEST_ROUNDS = 290  # in a budget
_LARGEST_ROUND = 2048  # games
_ROUNDS_AT_ONCE = 8  # the games in play, over those of a round
_MOST_AT_ONCE = 16_384
_BATCH_PER_GAME = 6  # positions, for each game of a round
_RATE = 0.005  # that of a short run on a CPU, which takes about as many steps
_RATE_EXPONENT = 0.25  # it grows with this power of the batch
_SCALES = ("soap", 3072)  # only this optimiser, at this batch size, is known to learn well from larger batches


def gpu_sizes(cpu: Keys, fixed_round: int | None = None) -> Keys:
    """The values that differ from the `cpu`'s, by dotted key. A round keeps any `fixed_round` of games.

    They depend on the settings alone, so a run learns the same on any card and number of ranks.
    """
    sizes, games, at_once = Keys(), cpu["td.games_per_round"], cpu["td.games_at_once"]
    fitting_round = _LARGEST_ROUND if cpu["games"] is None else cpu["games"] // _FEWEST_ROUNDS
    if at_once is not None:
        fitting_round = min(fitting_round, at_once)
    if fixed_round is None and fitting_round > games:
        games = sizes["td.games_per_round"] = min(fitting_round, _LARGEST_ROUND)
    if at_once is None:
        sizes["td.games_at_once"] = max(min(_ROUNDS_AT_ONCE * min(games, fitting_round), _MOST_AT_ONCE), games)
    batch = _BATCH_PER_GAME * sizes.get("td.games_per_round", 0)
    if (cpu["optim.name"], cpu["optim.batch_size"]) == _SCALES and batch > cpu["optim.batch_size"]:
        sizes["optim.batch_size"] = batch
        sizes["optim.lr"] = round(_RATE * (batch / cpu["optim.batch_size"]) ** _RATE_EXPONENT, 3)
    return sizes
