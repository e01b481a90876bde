"""A round of self-play in slots, on tensors, and its λ-returns."""

from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from rlgames.games.turns import Deal
from rlgames.models.device_evaluator import DeviceEvaluator
from rlgames.models.evaluator import CAREFUL, NotFiniteError, Pruning
from rlgames.training.samples import Samples, as_tensor, as_tensors
from rlgames.training.selfplay.host_evaluator import HostEvaluator

TensorEvaluator: TypeAlias = DeviceEvaluator | HostEvaluator

_SHORTEST_BLOCK, _LONGEST_BLOCK, _EMPTYING_BLOCK = 4, 64, 16  # turns
_SHORT_GAME = 45  # turns. It only sizes the blocks, and a block that is too short is followed by another


class _SlotGames(NamedTuple):
    """The games of n slots."""

    positions: Tensor  # [n, size]. An idle slot holds some position too
    previous: Tensor  # [n, size]: the positions of the turn before
    dice: Tensor  # [n]: the key of each game's dice
    turns: Tensor  # [n]: the number of the turn to come, where 0 is the opening
    are_live: Tensor  # [n]: false for an idle slot


class _SlotTurn(NamedTuple):
    """What is kept of a turn in n slots, or with a first axis for the turn, of a whole round."""

    positions: Tensor
    previous: Tensor
    dice: Tensor
    turns: Tensor
    outcomes: Tensor  # [n, outcomes] of the move, for the player who made it
    luck: Tensor  # what the roll added to them. It is 0 unless luck is judged
    before_roll: Tensor  # and the judge's outcomes of the position
    goes_on: Tensor
    is_cut_off: Tensor


class PlayedMoves(NamedTuple):
    """A row for each move whose reply was played in the round."""

    positions: Tensor  # from which it was played
    dice: Tensor  # the key of its game's dice
    turns: Tensor  # the number of its turn
    afterstates: Tensor
    targets: Tensor  # its λ-return
    one_roll: Tensor  # its outcomes as the mean over the opponent's rolls, if luck is judged


class SlotPlay:
    """It starts the games of a deal in the order of their numbers, each in the first slot that is free."""

    def __init__(self, evaluator: TensorEvaluator, judge: Pruning | None, deal: Deal, max_turns: int) -> None:
        """`judge` prunes the moves that luck is judged by. The deal's last game is a spare, for idle slots to hold."""
        self._evaluator, self._judge = evaluator, judge
        self._first_turn, self._max_turns, self._total = deal.first_turn, max_turns, len(deal.dice) - 1
        self._positions, self._dice = as_tensor(deal.states, evaluator.device), as_tensor(deal.dice, evaluator.device)

    def play(self, slots: int, unfinished: Samples, lam: float, to_the_end: bool) -> tuple[PlayedMoves, Samples, int]:
        """Play until every game of the deal has begun, or else until all have ended.

        Returns the moves, the games that are then unfinished, and how many were cut off at the turn limit.
        """
        games, live = self._games_in(slots, unfinished)
        begun, waiting, record = self._dice.new_zeros(()), self._total, list[_SlotTurn]()
        while waiting or (to_the_end and live) or not record:
            for _ in range(_turns_needed(slots, live, waiting)):
                games, begun = self._refilled(games, begun)
                if not len(playing := games.are_live.nonzero()[:, 0]):
                    break
                games, turn = self._after_turn(games, playing)
                record.append(turn)
            live, waiting = int(games.are_live.sum()), self._total - int(begun)
        turns = _SlotTurn(*map(torch.stack, zip(*record, strict=True)))
        if not turns.outcomes.isfinite().all():
            raise NotFiniteError
        rows = games.are_live.nonzero()[:, 0]
        unfinished = {name: column[rows] for name, column in games._asdict().items() if name != "are_live"}
        return self._moves_in(turns, lam), unfinished, int(turns.is_cut_off.sum())

    def _games_in(self, slots: int, unfinished: Samples) -> tuple[_SlotGames, int]:
        """The unfinished games in the first slots, and how many they are."""
        spare, numbers = self._positions[-1:].repeat(slots, 1), self._dice.new_zeros(slots)
        games = _SlotGames(spare, spare.clone(), numbers, numbers.clone(), numbers.bool())
        live = len(unfinished.get("dice", ()))
        for name, column in as_tensors(unfinished, self._evaluator.device).items():
            getattr(games, name)[:live] = column
        games.are_live[:live] = True
        return games, live

    def _refilled(self, games: _SlotGames, begun: Tensor) -> tuple[_SlotGames, Tensor]:
        """`begun` counts the games of the deal that have had a slot."""
        is_free, total = ~games.are_live, self._total
        counts = is_free.cumsum(0).add_(begun)  # of the games that have begun, once this slot has had its turn
        dealt = (counts - 1).clamp_(0, total)
        refilled = games._replace(
            positions=torch.where(is_free[:, None], self._positions[dealt], games.positions),
            dice=torch.where(is_free, self._dice[dealt], games.dice),
            turns=games.turns.masked_fill(is_free, self._first_turn),
            are_live=games.are_live | (counts <= total),
        )
        return refilled, counts[-1].clamp(max=total)

    def _after_turn(self, games: _SlotGames, playing: Tensor) -> tuple[_SlotGames, _SlotTurn]:
        """`playing` are the numbers of the live slots. No other is valued."""
        evaluator, positions = self._evaluator, games.positions[playing]

        def in_slots(values: Tensor) -> Tensor:
            return values.new_zeros(len(games.dice), *values.shape[1:]).index_copy_(0, playing, values)

        events = evaluator.events(games.dice[playing], games.turns[playing])
        after, outcomes = evaluator.best(positions, events, CAREFUL)
        outcomes = in_slots(outcomes)
        if self._judge:
            judged, luck = map(in_slots, evaluator.outcomes_and_luck(positions, events, self._judge))
        else:
            judged = luck = torch.zeros_like(outcomes)
        is_open, turns = in_slots(~evaluator.are_over(after)), games.turns + 1
        goes_on = is_open & (turns < self._max_turns)
        following = games.positions.index_copy(0, playing, evaluator.flipped(after))
        turn = _SlotTurn(*games[:4], outcomes, luck, judged - luck, goes_on, is_open ^ goes_on)
        return _SlotGames(following, games.positions, games.dice, turns, goes_on), turn

    def _moves_in(self, turns: _SlotTurn, lam: float) -> PlayedMoves:
        """Those that led to the positions of these turns."""
        rows = (turns.turns > self._first_turn).flatten().nonzero()[:, 0]
        columns = (turns.previous, turns.dice, turns.turns, turns.positions, _returns(turns, lam), turns.before_roll)
        previous, dice, numbers, positions, targets, before_roll = (each.flatten(0, 1)[rows] for each in columns)
        return PlayedMoves(
            previous, dice, numbers - 1, self._evaluator.flipped(positions), targets, before_roll.flip(1)
        )


def _turns_needed(slots: int, live: int, waiting: int) -> int:
    """A low guess at the turns until the waiting games have found slots."""
    if not waiting:
        return _EMPTYING_BLOCK
    return min(max((waiting + live - slots) * _SHORT_GAME // slots, _SHORTEST_BLOCK), _LONGEST_BLOCK)


def _returns(turns: _SlotTurn, lam: float) -> Tensor:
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
    return torch.stack(targets[:0:-1])
