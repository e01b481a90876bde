"""Games of a network against itself, turned into training samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Boards, Floats
from rlgames.games.backgammon.game import points_of
from rlgames.games.batch import bits_by_number
from rlgames.models.evaluator import CAREFUL, Evaluator, Pruning
from rlgames.parallel import ranges
from rlgames.search.lookahead import look_ahead
from rlgames.search.luck import judge_rolls
from rlgames.training.returns import lambda_returns
from rlgames.training.whole_games import whole_games

_FIRST_CHOICE = Pruning(1, 0.0)  # luck averages to 0 however the moves are chosen, so the cheapest way will do
_JUDGED_AT_ONCE = 512  # positions


class Samples(NamedTuple):
    """The unfinished afterstates of some games, game after game."""

    after: Boards  # [m, 28]
    targets: Floats  # [m, 6], for the player who moved
    games: int
    cut_off: int = 0  # those of the games that reached the turn limit

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        after, targets, games, cut_off = zip(*parts, strict=True)
        return cls(np.concatenate(after), np.concatenate(targets), sum(games), sum(cut_off))


def self_play(evaluator: Evaluator, dice_key: int, numbers: range, lam: float | None, luck: bool = False) -> Samples:
    """Play the games with these numbers in lockstep, always with the best move. The dice do the exploring.

    The targets are λ-returns, from which the dice's `luck` may be subtracted, or with no `lam` the exact mean over
    all 21 rolls of the opponent's best reply. A game that is cut off at the turn limit ends on the network's value.
    """
    player, dice = evaluator.pruned(CAREFUL), bits_by_number(dice_key, np.arange(numbers.start, numbers.stop))
    positions, rolls, after, values, games, cut_off = whole_games(player, dice)
    order = np.argsort(games, kind="stable")
    order = order[points_of(after)[order] == 0]
    after = after.take(order, axis=0)  # several times as fast as indexing
    if lam is None:
        return Samples(after, look_ahead(player, after, 1).astype(np.float32), len(numbers), cut_off)
    gains = np.zeros_like(values)
    if luck:
        judge = evaluator.pruned(_FIRST_CHOICE)
        for block in ranges(len(gains), _JUDGED_AT_ONCE, len(dice)):  # no target depends on the opening roll
            rows = slice(block.start, block.stop)
            gains[rows] = judge_rolls(judge, positions[rows], rolls[rows])[1]
    return Samples(after, lambda_returns(values, gains, games, lam).take(order, axis=0), len(numbers), cut_off)
