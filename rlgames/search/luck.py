"""What a roll is worth: the value of the best move with it, less the mean of that value over all rolls.

Its expectation is 0 whatever network judges it, so subtracting it from a result adds no bias.
"""

import numpy as np

from rlgames.arrays import Doubles, Floats, Ints, States
from rlgames.models.evaluator import Choices, Evaluator, Pruning
from rlgames.parallel import ranges
from rlgames.search.cube.model import AtStakes
from rlgames.search.lookahead import best_for_every_event

FIRST_CHOICE = Pruning(1, 0.0)  # luck averages to 0 however the moves are chosen, so the cheapest way will do
_JUDGED_AT_ONCE, _SMALL_JUDGED_AT_ONCE = 512, 8192  # positions. In a small game, more share more of their afterstates


def judge_rolls(
    judge: Evaluator, positions: States, events: Ints, opening: bool = False, at: AtStakes | None = None
) -> tuple[Choices, Doubles]:
    """The judge's choices for the chance events that came, and their luck as a change in the mover's outcomes.

    At stakes, the luck has a last column for the worth.
    """
    weights = judge.game.probabilities_on(0 if opening else 1, "luck")
    if at is None:
        every = best_for_every_event(judge, positions)
        values: Floats | Doubles = every.outcomes
    else:
        stakes = at.stakes.repeat(len(weights))
        every = best_for_every_event(judge, positions, at.model.utility(stakes))
        values = np.column_stack([every.outcomes, at.model.of_moves(every.after, every.outcomes, stakes)])
    expected = np.einsum("r,nro->no", weights, values.reshape(len(positions), len(weights), -1))
    came = np.arange(len(positions)) * len(weights) + events
    return Choices(every.moves[came], every.after[came], every.outcomes[came], every.leaves), values[came] - expected


def for_opponent(values: Floats | Doubles, ways: int) -> Floats | Doubles:
    """Outcomes [n, ways], and any column of worths after them, as the other player sees them."""
    turned: Doubles = np.column_stack([values[:, ways - 1 :: -1], -values[:, ways:]])
    return turned


def outcomes_and_luck(judge: Evaluator, positions: States, events: Ints) -> tuple[Floats, Floats]:
    """As `judge_rolls`, for any number of rolls after the opening: the best moves' outcomes, and the luck."""
    outcomes, luck = np.zeros((2, len(positions), judge.game.outcomes.count), np.float32)
    for block in ranges(len(positions), _SMALL_JUDGED_AT_ONCE if judge.game.numbering else _JUDGED_AT_ONCE):
        rows = slice(block.start, block.stop)
        choices, luck[rows] = judge_rolls(judge, positions[rows], events[rows])
        outcomes[rows] = choices.outcomes
    return outcomes, luck
