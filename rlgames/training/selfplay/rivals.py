"""Pick a rival for each move that was played: another move of the same roll, which the network finds nearly as good.

A pick follows from the seed, the game and the turn, and so not from how threads or ranks have divided the round.
"""

from dataclasses import replace

import numpy as np
import torch

from rlgames.arrays import Flags, Ints, States
from rlgames.compiled.streams import stream
from rlgames.games.batch import bits_by_number
from rlgames.games.tensor_play import random_bits
from rlgames.models.evaluator import CAREFUL, Evaluator, Pruning
from rlgames.models.rankings import best_rows, highest_scores
from rlgames.training.samples import Samples, joined
from rlgames.training.selfplay.played import Played
from rlgames.training.selfplay.slot_play import PlayedMoves, TensorEvaluator

REPLIES = Pruning(3, 2.0)  # for one-roll values. With only the pruner's first choice, its slips are as large as gaps
_WIDEST_GAP = 0.1  # in equity. A move that is further behind is no rival
_TEMPERATURE = 0.02  # a move that is this much equity behind another is e times less likely to be the rival
_DECIDED = 0.995  # where one outcome is this likely, the choice of move no longer matters
_MOVES_AT_ONCE = 2**15  # in slots, which bounds the memory


def pick_rivals(evaluator: Evaluator, played: Played, rows: Ints, seed: int) -> tuple[States, Flags]:
    """For each of these turns of whole games, another move's afterstate, and whether that is a rival."""
    assert played.outcomes is not None
    keys = bits_by_number(stream(seed, "rivals"), played.game[rows] * evaluator.game.max_turns + played.turn[rows])
    options = replace(evaluator.pruned(CAREFUL).options(played.states[rows], played.events[rows]), keys=keys)
    several = np.flatnonzero(options.counts[options.owners] > 1)
    is_other = (options.afterstates[several] != played.afterstates[rows][options.owners[several]]).any(axis=1)
    others = several[is_other]
    equity, own = evaluator.game.outcomes.equity, played.outcomes[rows]
    behind = np.full(len(options.moves), np.inf)
    behind[others] = equity(own)[options.owners[others]] - equity(evaluator.outcomes(options.afterstates[others]))
    scores = np.where(behind < _WIDEST_GAP, -behind / _TEMPERATURE, -np.inf)
    picked = options.rows(options.sample(scores))
    return options.afterstates[picked], np.isfinite(scores[picked]) & (own.max(axis=1) < _DECIDED)


def samples_with_rivals(evaluator: TensorEvaluator, played: PlayedMoves) -> Samples:
    """The twin of `Rivals.collect`, for a round in slots."""
    parts = zip(*(column.split(_MOVES_AT_ONCE) for column in played), strict=True)
    return joined([_with_rivals(evaluator, PlayedMoves(*part)) for part in parts])


def _with_rivals(evaluator: TensorEvaluator, played: PlayedMoves) -> Samples:
    count = len(played.turns)
    has_rival, rivals, gaps = played.turns < 0, played.afterstates, torch.zeros_like(played.targets)
    if count:
        moves = evaluator.valued_moves(played.positions, evaluator.events(played.dice, played.turns), CAREFUL)
        owners = moves.owners
        behind = highest_scores(moves.equities, owners, count) - moves.equities
        is_close = (behind < _WIDEST_GAP) & (moves.after != played.afterstates[owners]).any(dim=1)
        noise = _gumbel_noise(random_bits(played.dice, ~played.turns), owners)  # the dice take the numbers from 0 up
        picked = best_rows(torch.where(is_close, noise - behind / _TEMPERATURE, -torch.inf), owners, count)
        is_open = moves.outcomes[best_rows(moves.equities, owners, count)].amax(dim=1) < _DECIDED
        rivals = moves.after[picked]
        has_rival = is_close[picked] & is_open & ~evaluator.are_over(rivals)
    if len(rows := has_rival.nonzero()[:, 0]):
        outcomes, luck = evaluator.outcomes_and_luck(evaluator.flipped(rivals[rows]), torch.zeros_like(rows), REPLIES)
        gaps[rows] = (outcomes - luck).flip(1) - played.one_roll[rows]
    return {
        "afterstates": played.afterstates,
        "targets": played.targets,
        "has_rival": has_rival,
        "rival_afterstates": rivals,
        "rival_targets": played.targets + gaps,
    }


def _gumbel_noise(keys: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
    """For each move, from its position's key and its place. With it, the highest score is a draw from the softmax."""
    places = torch.arange(len(owners), device=owners.device) - torch.searchsorted(owners, owners)
    uniform = ((random_bits(keys[owners], places) & 2**23 - 1) + 0.5) / 2**23
    return -(-uniform.log()).log()
