"""Families of backgammon positions that ordinary games seldom reach."""

from collections.abc import Callable

import numpy as np

from rlgames.arrays import Boards, Flags, Ints
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.board import BAR, OFF
from rlgames.games.batch import batch

Family = Callable[[Boards, Boards], Flags]  # of one side's view, and the other's


def own_checkers(boards: Boards) -> Ints:
    """[n, 26]: the mover's, by their distance from home. Column 0 is those that are off."""
    return boards[:, : BAR + 1].clip(min=0).astype(np.int64)


def pips(boards: Boards) -> Ints:
    return own_checkers(boards) @ np.arange(BAR + 1)


def last_checker(boards: Boards) -> Ints:
    return (np.arange(BAR + 1) * (own_checkers(boards) > 0)).max(axis=1)


def is_backgame(ours: Boards, theirs: Boards) -> Flags:
    """We hold two points in their home board, and are far behind."""
    return ((ours[:, 19:25] >= 2).sum(axis=1) >= 2) & (pips(ours) - pips(theirs) >= 70)


def is_crashed(ours: Boards, theirs: Boards) -> Flags:
    """Many of our checkers are buried, while some have yet to escape."""
    return (own_checkers(ours)[:, 1:3].sum(axis=1) >= 6) & (last_checker(ours) >= 19)


def is_containment(ours: Boards, theirs: Boards) -> Flags:
    """We were hit after we had begun to bear off."""
    return (ours[:, OFF] > 0) & (last_checker(ours) >= 19)


def has_contact(positions: Boards) -> Flags:
    return last_checker(positions) + last_checker(batch(GAME).positions_after(positions)) > BAR


def belong(positions: Boards, family: Family) -> Flags:
    """Which have contact, and a side that is of this family."""
    others = batch(GAME).positions_after(positions)
    return has_contact(positions) & (family(positions, others) | family(others, positions))
