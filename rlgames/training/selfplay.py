"""Games of a network against itself, turned into training samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled.jit import kernel
from rlgames.compiled.streams import draw
from rlgames.games.backgammon.board import START, copy_board, flip, points_won
from rlgames.games.backgammon.dice import throw
from rlgames.games.backgammon.game import GAME, points_of
from rlgames.games.batch import batch, draws
from rlgames.models.evaluator import CAREFUL, Evaluator, Pruning
from rlgames.parallel import ranges
from rlgames.search.lookahead import look_ahead
from rlgames.search.luck import judge_rolls
from rlgames.training.returns import lambda_returns

_FIRST_CHOICE = Pruning(1, 0.0)  # luck averages to 0 however the moves are chosen, so the cheapest way will do
_JUDGED_AT_ONCE = 512  # positions


class Samples(NamedTuple):
    """The unfinished afterstates of some games, game after game."""

    after: Boards  # [m, 28]
    targets: Floats  # [m, 6], for the player who moved
    games: int

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        after, targets, games = zip(*parts, strict=True)
        return cls(np.concatenate(after), np.concatenate(targets), sum(games))


@kernel
def _next_turn(after: Boards, live: Ints, dice: Ints, turn: int) -> tuple[Boards, Ints, Ints]:
    """Drop the games that are over, and give the others' positions, rolls and numbers."""
    positions, rolls, left = np.empty_like(after), np.empty_like(live), np.empty_like(live)
    count = 0
    for i in range(len(live)):
        if not points_won(after[i]):
            copy_board(positions[count], after[i])
            flip(positions[count])
            rolls[count], left[count] = throw(draw(dice[live[i]], turn), False), live[i]
            count += 1
    return positions[:count], rolls[:count], left[:count]


def self_play(evaluator: Evaluator, dice_key: int, numbers: range, lam: float | None, luck: bool = False) -> Samples:
    """Play the games with these numbers in lockstep, always with the best move. The dice do the exploring.

    The targets are λ-returns, from which the dice's `luck` may be subtracted, or with no `lam` the exact mean over
    all 21 rolls of the opponent's best reply.
    """
    player, dice = evaluator.pruned(CAREFUL), draws(dice_key, np.arange(numbers.start, numbers.stop))
    positions, rolls, live = np.tile(START, (len(dice), 1)), batch(GAME).chances(dice, 0), np.arange(len(dice))
    played, rolled = [], []
    while len(live):
        choices = player.best(positions, rolls)
        played.append((choices.after, choices.outcomes, live))
        rolled.append((positions, rolls))
        positions, rolls, live = _next_turn(choices.after, live, dice, len(played))
    after, values, games = map(np.concatenate, zip(*played, strict=True))
    order = np.argsort(games, kind="stable")
    order = order[points_of(after)[order] == 0]
    after = after.take(order, axis=0)  # several times as fast as indexing
    if lam is None:
        return Samples(after, look_ahead(player, after, 1).astype(np.float32), len(numbers))
    gains = np.zeros_like(values)
    if luck:
        judge = evaluator.pruned(_FIRST_CHOICE)
        positions, rolls = map(np.concatenate, zip(*rolled, strict=True))
        for block in ranges(len(gains), _JUDGED_AT_ONCE, len(dice)):  # no target depends on the opening roll
            rows = slice(block.start, block.stop)
            gains[rows] = judge_rolls(judge, positions[rows], rolls[rows])[1]
    return Samples(after, lambda_returns(values, gains, games, lam).take(order, axis=0), len(numbers))
