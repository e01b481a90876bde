"""Rank each position's moves on a device, without waiting for it.

Each of m rows has a score, and an owner: the number of its position. Rows whose owner is `count` belong to none.
"""

import torch
from torch import Tensor

from rlgames.games.outcomes import FINISHING_BONUS

_SCORE_BITS = 32
_SCORE_STEP, _LARGEST_SCORE = 2**-16, 2**14


def ranking_equities(outcomes: Tensor, points: Tensor, are_over: Tensor) -> Tensor:
    """[m]. A move that ends the game wins a tie, and a NaN beats everything, so that it is chosen and seen."""
    return (outcomes * points).sum(dim=1).add_(are_over, alpha=FINISHING_BONUS).nan_to_num_(nan=torch.inf)


def highest_scores(scores: Tensor, owners: Tensor, count: int) -> Tensor:
    """[m]: for each row, the highest score of its position."""
    return scores.new_zeros(count + 1).scatter_reduce_(0, owners, scores, "amax", include_self=False)[owners]


def best_rows(scores: Tensor, owners: Tensor, count: int) -> Tensor:
    """[count]: the first row with each position's highest score. It is 0 for a position that has no rows."""
    is_behind = scores < highest_scores(scores, owners, count)
    rows = torch.arange(len(scores), device=scores.device).masked_fill_(is_behind, len(scores))
    return rows.new_zeros(count + 1).scatter_reduce_(0, owners, rows, "amin", include_self=False)[:count]


def top_rows(scores: Tensor, owners: Tensor, count: int, most: int) -> Tensor:
    """[count, most]: each position's rows, highest score first. A position with fewer repeats its last."""
    steps = (scores.nan_to_num().clamp_(-_LARGEST_SCORE, _LARGEST_SCORE) / _SCORE_STEP).long()
    keys, order = ((owners << _SCORE_BITS) - steps).sort(stable=True)
    lowest_keys = (torch.arange(count + 1, device=scores.device) << _SCORE_BITS) - (1 << _SCORE_BITS - 1)
    starts = torch.searchsorted(keys, lowest_keys)
    places = starts[:-1, None] + torch.arange(most, device=scores.device)
    return order[torch.minimum(places, starts[1:, None] - 1)]
