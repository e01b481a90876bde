"""What a roll is worth: the value of the best move with it, less the mean of that value over all rolls.

Its expectation is 0 whatever network judges it, so subtracting it from a result adds no bias.
"""

import numpy as np

from rlgames.arrays import Doubles, Ints, States
from rlgames.models.evaluator import Choices, Evaluator
from rlgames.search.lookahead import best_for_every_event


def judge_rolls(judge: Evaluator, positions: States, events: Ints, opening: bool = False) -> tuple[Choices, Doubles]:
    """The judge's choices for the chance events that came, and their luck as a change in the mover's outcomes."""
    weights = judge.game.probabilities_on(0 if opening else 1, "luck")
    every = best_for_every_event(judge, positions)
    expected = np.einsum("r,nro->no", weights, every.outcomes.reshape(len(positions), len(weights), -1))
    came = np.arange(len(positions)) * len(weights) + events
    choices = Choices(every.moves[came], every.after[came], every.outcomes[came], every.leaves)
    return choices, choices.outcomes - expected
