"""A round of self-play in slots, and its λ-returns. The host waits for the device only between blocks of turns."""

from typing import NamedTuple

import torch
from torch import Tensor

from rlgames.games.turns import Deal
from rlgames.models.evaluator import NotFiniteError
from rlgames.training.samples import as_tensor, as_tensors
from rlgames.training.selfplay.mover import Games, Mover
from rlgames.training.selfplay.slots import Slots

_SHORTEST_BLOCK, _LONGEST_BLOCK, _EMPTYING_BLOCK = 4, 64, 16  # turns
_SHORT_GAME = 45  # turns. It only sizes the blocks, and a block that is too short is followed by another


class PlayedRound(NamedTuple):
    samples: dict[str, Tensor]
    slots: Slots
    cut_off: int  # the games that reached the turn limit


class _Turn(NamedTuple):
    """What is kept of a turn in n slots, or with a first axis for the turn, of a whole round."""

    positions: Tensor
    is_sample: Tensor  # the slot is live, and a move has led to its position
    outcomes: Tensor
    luck: Tensor
    goes_on: Tensor
    is_cut_off: Tensor


class SlotPlay:
    """It starts the games of a deal in the order of their numbers, each in the first slot that is free."""

    def __init__(self, mover: Mover, deal: Deal, max_turns: int) -> None:
        """The deal's last game is a spare one: it is never begun, and idle slots hold its position."""
        self._mover, self._first_turn, self._max_turns = mover, deal.first_turn, max_turns
        self._total = len(deal.dice) - 1
        self._positions, self._dice = as_tensor(deal.states, mover.device), as_tensor(deal.dice, mover.device)

    def play(self, slots: Slots, lam: float, to_the_end: bool) -> PlayedRound:
        """Play until every game of the deal has begun, or else until all have ended."""
        games, live = self._games_in(slots)
        begun, waiting = self._dice.new_zeros(()), self._total
        record: list[_Turn] = []
        while waiting or (to_the_end and live) or not record:
            games, begun, block = self._block(games, begun, _turns_needed(slots.size, live, waiting))
            record += block
            are_finite = torch.stack([turn.outcomes for turn in block]).isfinite().all()
            count, live, is_finite = torch.stack([begun, games.are_live.sum(), are_finite]).tolist()
            if not is_finite:
                raise NotFiniteError
            waiting = self._total - count
        turns = _Turn(*map(torch.stack, zip(*record, strict=True)))
        count, cut_off = torch.stack([turns.is_sample.sum(), turns.is_cut_off.sum()]).tolist()
        positions, targets = _where(
            turns.is_sample.flatten(), count, turns.positions.flatten(0, 1), _returns(turns, lam)
        )
        unfinished = dict(zip(Games._fields, _where(games.are_live, live, *games[:3]), strict=False))
        return PlayedRound(
            {"afterstates": self._mover.afterstates_of(positions), "targets": targets},
            Slots(slots.size, unfinished, self._mover.rows_per_roll),
            cut_off,
        )

    def _games_in(self, slots: Slots) -> tuple[Games, int]:
        """The unfinished games in the first slots, and how many they are."""
        numbers = self._dice.new_zeros(slots.size)
        games = Games(self._positions[-1:].repeat(slots.size, 1), numbers, numbers.clone(), numbers.bool())
        live = len(slots.unfinished.get("dice", ()))
        for name, column in as_tensors(slots.unfinished, self._mover.device).items():
            getattr(games, name)[:live] = column
        games.are_live[:live] = True
        return games, live

    @torch.inference_mode()
    def _block(self, first: Games, begun_before: Tensor, turns: int) -> tuple[Games, Tensor, list[_Turn]]:
        """Some turns, with no wait between them. If one had more moves than rows, all are played again."""
        while True:
            games, begun, block = first, begun_before, []
            for _ in range(turns):
                games, begun = self._refilled(games, begun)
                games, turn = self._after_turn(games)
                block.append(turn)
            if self._mover.had_enough_rows():
                return games, begun, block

    def _refilled(self, games: Games, begun: Tensor) -> tuple[Games, Tensor]:
        """`begun` counts the games of the deal that have had a slot."""
        is_free, total = ~games.are_live, self._total
        counts = is_free.cumsum(0).add_(begun)  # of the games that have begun, once this slot has had its turn
        dealt = (counts - 1).clamp_(0, total)
        refilled = Games(
            torch.where(is_free[:, None], self._positions.index_select(0, dealt), games.positions),
            torch.where(is_free, self._dice.index_select(0, dealt), games.dice),
            games.turns.masked_fill(is_free, self._first_turn),
            games.are_live | (counts <= total),
        )
        return refilled, counts[-1].clamp(max=total)

    def _after_turn(self, games: Games) -> tuple[Games, _Turn]:
        moved, turns = self._mover.move(games), games.turns + 1
        is_open = games.are_live & ~moved.are_over
        is_cut_off = is_open & (turns >= self._max_turns)
        goes_on = is_open ^ is_cut_off
        is_sample = games.turns > self._first_turn
        turn = _Turn(games.positions, is_sample, moved.outcomes, moved.luck, goes_on, is_cut_off)
        return Games(moved.positions, games.dice, turns, goes_on), turn


def _turns_needed(slots: int, live: int, waiting: int) -> int:
    """A low guess at the turns until the waiting games have found slots."""
    if not waiting:
        return _EMPTYING_BLOCK
    return min(max((waiting + live - slots) * _SHORT_GAME // slots, _SHORTEST_BLOCK), _LONGEST_BLOCK)


def _returns(turns: _Turn, lam: float) -> Tensor:
    """The twin of `lambda_returns`: for each turn of each slot, the target of the afterstate that came before it.

        G[t] = reversed((1 − λ) V[t] + λ G[t + 1] − luck[t])

    λ is 0 in a game's last turn, and in the round's last, since the next has not been played yet.
    """
    lams = (turns.goes_on * lam)[:, :, None]
    lams[-1] = 0
    own_parts = (1 - lams) * turns.outcomes - turns.luck
    targets = [torch.zeros_like(own_parts[0])]
    for own_part, weight in zip(reversed(own_parts.unbind()), reversed(lams.unbind()), strict=True):
        targets.append(torch.addcmul(own_part, weight, targets[-1]).flip(1))
    return torch.cat(targets[:0:-1])


def _where(chosen: Tensor, count: int, *columns: Tensor) -> list[Tensor]:
    """The chosen rows. With their count known, this needs no wait."""
    rows = chosen.nonzero_static(size=count)[:, 0]
    return [column.index_select(0, rows) for column in columns]
