"""What a roll is worth: the value of the best move with it, less the mean of that value over all rolls.

Its expectation is 0 whatever network judges it, so subtracting it from a result adds no bias.
"""

import numpy as np

from rlgames.arrays import Doubles, Floats, Ints, States
from rlgames.models.evaluator import Evaluator, Pruning
from rlgames.parallel import ranges
from rlgames.search.cube.model import AtStakes
from rlgames.search.lookahead import best_for_every_event

FIRST_CHOICE = Pruning(1, 0.0)  # luck averages to 0 however the moves are chosen, so the cheapest way will do
_JUDGED_AT_ONCE, _SMALL_JUDGED_AT_ONCE = 512, 8192  # positions. In a small game, more share more of their afterstates


def judge_every_roll(
    judge: Evaluator, positions: States, opening: bool = False, at: AtStakes | None = None
) -> tuple[States, Floats, Doubles]:
    """The afterstates and outcomes of the judge's moves, and the luck as a change in the mover's outcomes.

    Each is [n, events, ...]. At stakes, the luck has a last column for the worth.
    """
    weights = judge.game.probabilities_on(0 if opening else 1, "luck")
    if at is None:
        every = best_for_every_event(judge, positions)
        values: Floats | Doubles = every.outcomes
    else:
        stakes = at.stakes.repeat(len(weights))
        every = best_for_every_event(judge, positions, at.model.utility(stakes))
        values = np.column_stack([every.outcomes, at.model.of_moves(every.after, every.outcomes, stakes)])
    shape = (len(positions), len(weights), -1)
    values = values.reshape(shape)
    luck = values - np.einsum("r,nro->no", weights, values)[:, None]
    return every.after.reshape(shape), every.outcomes.reshape(shape), luck


def judge_rolls(
    judge: Evaluator, positions: States, events: Ints, opening: bool = False, at: AtStakes | None = None
) -> tuple[Floats, Doubles]:
    """The outcomes and the luck of `judge_every_roll`, for the chance events [n] that came."""
    _, outcomes, luck = judge_every_roll(judge, positions, opening, at)
    came = np.arange(len(positions)), events
    return outcomes[came], luck[came]


def for_opponent(values: Floats | Doubles, ways: int) -> Floats | Doubles:
    """Outcomes [n, ways], and any column of worths after them, as the other player sees them."""
    turned: Doubles = np.column_stack([values[:, ways - 1 :: -1], -values[:, ways:]])
    return turned


def outcomes_and_luck(judge: Evaluator, positions: States, events: Ints) -> tuple[Floats, Floats]:
    """As `judge_rolls`, for any number of rolls after the opening: the best moves' outcomes, and the luck."""
    outcomes, luck = np.zeros((2, len(positions), judge.game.outcomes.count), np.float32)
    for block in ranges(len(positions), _SMALL_JUDGED_AT_ONCE if judge.game.numbering else _JUDGED_AT_ONCE):
        rows = slice(block.start, block.stop)
        outcomes[rows], luck[rows] = judge_rolls(judge, positions[rows], events[rows])
    return outcomes, luck
