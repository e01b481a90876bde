"""Backgammon's turns in torch operations, for any device. It is the twin of `moves.py`.

Moves grow one step at a time, four times over, for all positions at once. A roll has two *branches*: the higher die
first, and the lower die first. Within a move the steps' sources never rise, so most afterstates are reached in only one
way. A partial move that can go no further takes the null step, and at the end only the longest moves count.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlgames.games.backgammon.board import BAR, OFF, OPPONENT_BAR, OPPONENT_OFF, SLOTS
from rlgames.games.backgammon.dice import DICE, MIXED_ROLLS, ROLL_OF_THROW, ROLLS, THROWS
from rlgames.games.backgammon.game import Backgammon
from rlgames.games.backgammon.moves import MAX_STEPS
from rlgames.games.tensor_play import Moves

_SOURCES = BAR + 1  # a step leaves one of the slots 1 to 25. Source 0 is the null step
_FACES = 7  # a die of 0 allows no step
_HOME = 6  # its highest point
_NO_ROLL = ROLLS

# A tally of a partial move holds the mover's checkers by slot, then how often each slot was landed on, then the pips
# of the dice that were used. More pips means more steps, or else the higher die.
_LANDED, _PIPS, _TALLY = SLOTS, 2 * SLOTS, 2 * SLOTS + 1


class _Partials(NamedTuple):
    """Partial moves, in the order of their positions."""

    tallies: Tensor  # [rows, _TALLY]
    branches: Tensor  # [rows]: twice the number of the position, plus 1 if the lower die comes first
    sources: Tensor  # [rows]: of the last step


def _dice_by_step() -> np.ndarray:
    """[roll, branch, step]. A double has only one branch, and `_NO_ROLL` has no dice."""
    dice = np.zeros((ROLLS + 1, 2, MAX_STEPS), np.int64)
    dice[:MIXED_ROLLS, 0, :2], dice[:MIXED_ROLLS, 1, :2] = DICE[:MIXED_ROLLS], DICE[:MIXED_ROLLS, ::-1]
    dice[MIXED_ROLLS:ROLLS, 0] = DICE[MIXED_ROLLS:, :1]
    return dice


def _allowed_sources() -> np.ndarray:
    """[die, the mover's rearmost slot, the highest source allowed, source]: the rules of the bar and of bearing off."""
    die, rearmost, highest, source = np.ogrid[:_FACES, :_SOURCES, :_SOURCES, :_SOURCES]
    bears_off = (rearmost <= _HOME) & ((source == die) | (source == rearmost))
    enters_first = (rearmost < BAR) | (source == BAR)
    allowed: np.ndarray = (die > 0) & (source > 0) & (source <= highest) & enters_first & ((source > die) | bears_off)
    return allowed


def _changes() -> np.ndarray:
    """[die, source, _TALLY]: what a step adds to a tally."""
    changes = np.zeros((_FACES, _SOURCES, _TALLY), np.int8)
    for die in range(1, _FACES):
        for source in range(1, _SOURCES):
            target = max(source - die, OFF)
            changes[die, source, [source, target, _LANDED + target, _PIPS]] = -1, 1, 1, die
    return changes


class BackgammonPlay:
    def __init__(self, game: Backgammon, device: torch.device) -> None:
        def table(values: object) -> Tensor:
            return torch.as_tensor(np.asarray(values), device=device)

        self._checkers, self._filler = game.checkers, table([game.start])
        self._rolls, self._dice = table(ROLL_OF_THROW), table(_dice_by_step())
        self._allowed = table(_allowed_sources().reshape(-1, _SOURCES))
        self._changes = table(_changes().reshape(-1, _TALLY))
        self._targets = table((np.arange(_SOURCES) - np.arange(_FACES)[:, None]).clip(min=OFF))  # [die, source]
        self._slots = table(np.arange(_SOURCES, dtype=np.int8))
        self._other_side = table([OPPONENT_OFF, *range(BAR - 1, 0, -1), OPPONENT_BAR, BAR, OFF])

    def events(self, bits: Tensor, is_opening: Tensor) -> Tensor:
        return self._rolls[(bits & 2**40 - 1) * (THROWS - (THROWS - MIXED_ROLLS) * is_opening) >> 40]

    def flipped(self, states: Tensor) -> Tensor:
        return -states.index_select(1, self._other_side)

    def are_over(self, after: Tensor) -> Tensor:
        return after[:, OFF] == self._checkers

    def moves(self, positions: Tensor, events: Tensor, rows: int) -> Moves:
        """The starting position joins last, with no roll. It fills the spare rows: if it has none, some were cut."""
        boards = torch.cat([positions, self._filler])
        dice = self._dice[torch.nn.functional.pad(events, (0, 1), value=_NO_ROLL)].flatten(0, 1)  # [branches, step]
        tallies, branches, _ = self._whole_moves(boards, dice, rows)

        owners, pips = branches >> 1, tallies[:, _PIPS].int()
        most_pips = pips.new_zeros(len(boards)).scatter_reduce_(0, owners, pips, "amax")
        are_moves = (pips == most_pips.index_select(0, owners)) & (owners < owners[-1])
        opposing = boards.clamp(max=0).index_select(0, owners)
        hits = (tallies[:, _LANDED:_PIPS] > 0) & (opposing < 0)
        after = tallies[:, :SLOTS] + opposing + hits
        after[:, OPPONENT_BAR].sub_(hits.sum(dim=1, dtype=after.dtype))
        return Moves(after, torch.where(are_moves, owners, len(positions)), (owners < len(positions)).sum())

    def _whole_moves(self, boards: Tensor, dice: Tensor, rows: int) -> _Partials:
        branches = torch.arange(len(dice), device=boards.device)
        boards = boards.index_select(0, branches >> 1)
        partials = _Partials(
            torch.nn.functional.pad(boards.clamp(min=0), (0, _TALLY - SLOTS)), branches, torch.full_like(branches, BAR)
        )
        first_dice, second_dice, later_dice, _ = dice.unbind(dim=1)
        first_open, later_open = (boards.gather(1, self._targets[each]) >= -1 for each in (first_dice, second_dice))

        legal = self._next_sources(partials, first_dice, first_open, partials.sources)
        legal[::2, 0] = ~legal[::2].any(dim=1)  # a blocked roll needs one pass, and not one for each branch
        partials = self._stepped(partials, first_dice, legal, rows)

        legal = self._second_sources(partials, first_dice, second_dice, later_open, boards)
        partials = self._stepped(partials, second_dice, _with_null_steps(legal), rows)

        for _ in range(2, MAX_STEPS):
            legal = self._next_sources(partials, later_dice, later_open, partials.sources)
            partials = self._stepped(partials, later_dice, _with_null_steps(legal), rows)
        return partials

    def _next_sources(self, partials: _Partials, dice: Tensor, are_open: Tensor, highest: Tensor) -> Tensor:
        """[rows, source]: the legal steps from no higher than `highest`. `dice` and `are_open` are by branch."""
        held = partials.tallies[:, :_SOURCES] > 0
        rearmost = (held * self._slots).amax(dim=1)
        case = (dice.index_select(0, partials.branches) * _SOURCES + rearmost) * _SOURCES + highest
        return held & self._allowed.index_select(0, case) & are_open.index_select(0, partials.branches)

    def _second_sources(
        self, partials: _Partials, first_dice: Tensor, dice: Tensor, are_open: Tensor, boards: Tensor
    ) -> Tensor:
        """The lower die comes first only where the higher die first cannot reach the same afterstate.

        It can if both steps leave one slot, if both bear off, or if one checker runs and hits nothing on either way.
        """
        _, branches, sources = partials
        reached = (sources - first_dice.index_select(0, branches)).clamp_(min=OFF)
        is_low_first = (branches & 1).bool()
        highest = torch.where(is_low_first, (sources - 1) * (reached != OFF), sources)
        legal = self._next_sources(partials, dice, are_open, highest)

        goes_on = legal.gather(1, reached[:, None])[:, 0]
        runs = goes_on & (boards[branches, reached] >= 0)
        all_runs = runs.new_zeros(len(boards), _SOURCES).index_put_((branches, sources), runs)
        is_repeat = runs & is_low_first & all_runs[branches & -2, sources]
        return legal.scatter_(1, reached[:, None], (goes_on ^ is_repeat)[:, None])

    def _stepped(self, partials: _Partials, dice: Tensor, legal: Tensor, rows: int) -> _Partials:
        """A row for each legal step. Spare rows repeat the last partial move, which is the filler's."""
        steps = legal.flatten().nonzero_static(size=rows, fill_value=legal.numel() - _SOURCES)[:, 0]
        parents, sources = steps // _SOURCES, steps % _SOURCES
        branches = partials.branches.index_select(0, parents)
        changes = self._changes.index_select(0, sources.add(dice.index_select(0, branches), alpha=_SOURCES))
        return _Partials(partials.tallies.index_select(0, parents).add_(changes), branches, sources)


def _with_null_steps(legal: Tensor) -> Tensor:
    legal[:, 0] = ~legal.any(dim=1)
    return legal
