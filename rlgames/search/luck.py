"""What a roll is worth: the value of the best move with it, less the mean of that value over all rolls.

Its expectation is 0 whatever network judges it, so subtracting it from a result adds no bias.
"""

import numpy as np

from rlgames.arrays import Boards, Doubles, Ints
from rlgames.games.backgammon.dice import OPENING_PROBABILITY, ROLL_PROBABILITY, ROLLS
from rlgames.models.evaluator import Choices, Evaluator
from rlgames.models.outcomes import OUTCOMES
from rlgames.search.lookahead import best_for_every_roll


def judge_rolls(judge: Evaluator, positions: Boards, rolls: Ints, opening: bool = False) -> tuple[Choices, Doubles]:
    """The judge's choices for the rolls that came, and their luck [n, 6] as a change in the roller's outcomes."""
    every = best_for_every_roll(judge, positions)
    weights = OPENING_PROBABILITY if opening else ROLL_PROBABILITY
    expected = np.einsum("r,nro->no", weights, every.outcomes.reshape(-1, ROLLS, OUTCOMES))
    came = np.arange(len(positions)) * ROLLS + rolls
    choices = Choices(every.moves[came], every.after[came], every.outcomes[came], every.leaves)
    return choices, choices.outcomes - expected
